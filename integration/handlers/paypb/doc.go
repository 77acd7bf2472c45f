// Package paypb holds the messages of pay.proto.
package paypb

//go:generate go run ./generate

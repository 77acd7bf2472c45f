// Package paypb holds the messages of pay.proto and shop.proto.
package paypb

//go:generate go run ./generate

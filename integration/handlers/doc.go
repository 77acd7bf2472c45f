// Package handlers tests the wrapping of handlers that teams already have, against the
// real libraries: protobuf with gRPC and Connect, go-playground/validator, and foreign types.
package handlers

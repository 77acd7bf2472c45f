package prototool

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// encoded is a message in the binary format. Options and status details are read
// from their bytes, so that their Go packages need not be linked.
type encoded []byte

func encode(m proto.Message) encoded {
	data, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(m) // What cannot be encoded has no fields to read.
	return data
}

// all returns each value of a field, without its tag and length. It stops at damaged bytes.
func (e encoded) all(field protowire.Number) (values []encoded) {
	for len(e) > 0 {
		number, kind, size := protowire.ConsumeField(e)
		if size < 0 {
			break
		}
		if number == field {
			_, _, tagSize := protowire.ConsumeTag(e)
			value := e[tagSize:size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			values = append(values, value)
		}
		e = e[size:]
	}
	return values
}

// message returns a field that holds a message. The format merges its occurrences by joining them.
func (e encoded) message(field protowire.Number) (merged encoded) {
	for _, part := range e.all(field) {
		merged = append(merged, part...)
	}
	return merged
}

// text returns a string field.
func (e encoded) text(field protowire.Number) string {
	values := e.all(field)
	if len(values) == 0 {
		return ""
	}
	return string(values[len(values)-1])
}

// numbers returns the values of a varint field, packed or not.
func (e encoded) numbers(field protowire.Number) (numbers []uint64) {
	for rest := e.message(field); len(rest) > 0; {
		number, size := protowire.ConsumeVarint(rest)
		if size < 0 {
			break
		}
		numbers = append(numbers, number)
		rest = rest[size:]
	}
	return numbers
}

// number returns a varint field.
func (e encoded) number(field protowire.Number) uint64 {
	numbers := e.numbers(field)
	if len(numbers) == 0 {
		return 0
	}
	return numbers[len(numbers)-1]
}

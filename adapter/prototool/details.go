package prototool

import (
	"reflect"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// These bound what a service, or a broken rule, can put before the model.
const (
	maxViolations = 20
	maxDetailText = 300
)

// detail is one of the messages that a status carries.
type detail struct {
	name  string
	value encoded
}

// decodeStatus reads a google.rpc.Status.
func decodeStatus(e encoded) status {
	s := status{number: e.number(1), message: e.text(2)}
	for _, packed := range e.all(3) {
		url := packed.text(1)
		s.details = append(s.details, detail{url[strings.LastIndexByte(url, '/')+1:], packed.message(2)})
	}
	return s
}

func grpcDetails(grpcStatus reflect.Value) []detail {
	value := result(grpcStatus.MethodByName("Proto"))
	if !value.IsValid() {
		return nil
	}
	message, ok := reflect.TypeAssert[proto.Message](value)
	if !ok {
		return nil
	}
	return decodeStatus(encode(message)).details
}

func connectDetails(connectError reflect.Value) (details []detail) {
	type errorDetail interface {
		Type() string
		Bytes() []byte
	}
	list := result(connectError.MethodByName("Details"))
	if list.Kind() != reflect.Slice {
		return nil
	}
	for i := range list.Len() {
		if d, ok := reflect.TypeAssert[errorDetail](list.Index(i)); ok {
			details = append(details, detail{d.Type(), d.Bytes()})
		}
	}
	return details
}

// addDetails adds the details that are written for the caller. Others, such as DebugInfo, are left out.
func addDetails(failure *errors.Error, details []detail) {
	var sentences []string
	for _, d := range details {
		switch d.name {
		case "google.rpc.BadRequest":
			for _, violation := range d.value.all(1) {
				addViolation(failure, pointerTo(violation.text(1)), violation.text(2))
			}
		case "buf.validate.Violations":
			for _, violation := range d.value.all(1) {
				addViolation(failure, pointerToElements(violation.message(5).all(1)), violation.text(3))
			}
		case "google.rpc.PreconditionFailure":
			for _, violation := range d.value.all(1) {
				sentences = append(sentences, strings.TrimPrefix(violation.text(2)+": "+violation.text(3), ": "))
			}
		case "google.rpc.ErrorInfo":
			sentences = append(sentences, d.value.text(1))
		case "google.rpc.LocalizedMessage":
			sentences = append(sentences, d.value.text(2))
		case "google.rpc.ResourceInfo":
			sentences = append(sentences, strings.TrimSpace(d.value.text(2)+" "+d.value.text(4)))
		}
	}
	for _, sentence := range sentences[:min(len(sentences), maxViolations)] {
		if sentence != "" {
			failure.Message += " (" + safetext.Cut(sentence, maxDetailText) + ")"
		}
	}
}

func addViolation(failure *errors.Error, pointer, message string) {
	if len(failure.Violations) == maxViolations {
		failure.Omitted++
		return
	}
	failure.Violations = append(failure.Violations,
		errors.Violation{Pointer: safetext.Cut(pointer, maxDetailText), Message: safetext.Cut(message, maxDetailText)})
}

// retryDelay returns the delay of a google.rpc.RetryInfo, or zero.
func retryDelay(details []detail) time.Duration {
	const longest = uint64(24 * time.Hour / time.Second)
	for _, d := range details {
		delay := d.value.message(1)
		seconds, nanos := delay.number(1), delay.number(2)
		if d.name == "google.rpc.RetryInfo" && seconds <= longest && nanos < uint64(time.Second) {
			return time.Duration(seconds)*time.Second + time.Duration(nanos)
		}
	}
	return 0
}

// pointerTo turns a path such as line_items[0].sku into the pointer /lineItems/0/sku.
func pointerTo(path string) (pointer string) {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' }) {
		if key, isSubscript := strings.CutSuffix(step, "]"); isSubscript {
			pointer = below(pointer, strings.Trim(key, `"'`))
		} else {
			pointer = below(pointer, camelCase(step))
		}
		if len(pointer) > maxDetailText {
			break
		}
	}
	return pointer
}

// pointerToElements does the same for the elements of a buf.validate.FieldPath.
func pointerToElements(elements []encoded) (pointer string) {
	const fieldName, index, stringKey = 2, 6, 10
	for _, element := range elements[:min(len(elements), maxDetailText)] {
		pointer = below(pointer, camelCase(element.text(fieldName)))
		if element.all(index) != nil {
			pointer = below(pointer, strconv.FormatUint(element.number(index), 10))
		} else if element.all(stringKey) != nil {
			pointer = below(pointer, element.text(stringKey))
		}
	}
	return pointer
}

func below(pointer, step string) string {
	return string(scan.AppendPointer([]byte(pointer), []byte(step)))
}

// camelCase returns the default JSON name of a field.
func camelCase(name string) string {
	parts := strings.Split(name, "_")
	for i, part := range parts {
		if i > 0 && part != "" && 'a' <= part[0] && part[0] <= 'z' {
			parts[i] = strings.ToUpper(part[:1]) + part[1:]
		}
	}
	return strings.Join(parts, "")
}

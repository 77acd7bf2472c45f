package httptool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// decode reads the body of a success.
func decode[Out any](status int, body []byte) (out Out, _ error) {
	switch p := any(&out).(type) {
	case *struct{}:
		var document any
		_ = unmarshal(body, &document) // Any other body is ignored.
		return out, invalidResponse(checkNoFailure(reflect.TypeFor[Out](), document))
	case *string:
		*p = string(bytes.ToValidUTF8(body, []byte("\uFFFD")))
		return out, nil
	}
	t := reflect.TypeFor[Out]()
	if len(body) == 0 && (status == http.StatusNoContent || bind.Read(t) == bind.Raw) {
		if body = []byte("null"); t.Kind() == reflect.Struct {
			body = []byte("{}")
		}
	}
	var document any
	err := errors.Join(unmarshal(body, &out), unmarshal(body, &document))
	if err == nil {
		err = errors.Join(checkComplete(t, document), checkNoFailure(t, document))
	}
	return out, invalidResponse(err)
}

func invalidResponse(cause error) error {
	if cause == nil {
		return nil
	}
	return invoke.WithNext(errors.Unknown("invalid_response", "The service reported success, but its answer could not be read.").Wrap(cause), errors.NextDoNotRetry)
}

// checkNoFailure refuses a body that would leave a struct empty, and that reports
// a failure or has the struct's fields in another spelling.
func checkNoFailure(t reflect.Type, document any) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	members, _ := document.(map[string]any)
	if t.Kind() != reflect.Struct || bind.Read(t) != bind.ByKind {
		return nil
	}
	fields := fieldsOf(t)
	if slices.ContainsFunc(fields, func(f structField) bool { _, present := member(members, f.Property); return present }) {
		return nil
	}
	for name, value := range members {
		switch lower := strings.ToLower(name); {
		case (lower == "error" || lower == "errors") && !isBlank(value), (lower == "ok" || lower == "success") && value == false:
			return fmt.Errorf("its member %q reports a failure: %s", name, safetext.Cut(fmt.Sprint(value), maxExplanation))
		case slices.ContainsFunc(fields, func(f structField) bool { return scan.SameWord(f.Property, name) }):
			return fmt.Errorf("it has %q, which %s spells another way", name, t)
		}
	}
	return nil
}

// isBlank reports the ways in which services say that there was no error.
func isBlank(value any) bool {
	list, isList := value.([]any)
	object, isObject := value.(map[string]any)
	return value == nil || value == false || value == "" || value == json.Number("0") || isList && len(list) == 0 || isObject && len(object) == 0
}

func unmarshal(body []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.UseNumber()
	err := dec.Decode(into)
	if err == nil && len(bytes.TrimSpace(body[dec.InputOffset():])) > 0 {
		return errors.New("more follows the JSON value")
	}
	return err
}

// checkComplete refuses a value that encoding/json would fill with zeros. Otherwise
// {"error":"no such payment"} would pass for a receipt, even from a Reconcile.
func checkComplete(t reflect.Type, value any) error {
	form, kind := bind.Read(t), t.Kind()
	switch {
	case value == nil && (form == bind.ByJSON || form == bind.ThreeState ||
		kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map):
		return nil
	case value == nil:
		return fmt.Errorf("null is no %s", t)
	case form == bind.ThreeState:
		return checkComplete(bind.Held(t), value)
	case form != bind.ByKind:
		return nil
	}
	items, _ := value.([]any)
	members, _ := value.(map[string]any)
	switch kind {
	case reflect.Pointer:
		return checkComplete(t.Elem(), value)
	case reflect.Struct:
		return checkFields(t, members)
	case reflect.Map:
		items = slices.Collect(maps.Values(members))
	case reflect.Array:
		if len(items) != t.Len() {
			return fmt.Errorf("%d items are no %s", len(items), t)
		}
	case reflect.Interface:
		return nil
	}
	for _, item := range items {
		if err := checkComplete(t.Elem(), item); err != nil {
			return err
		}
	}
	return nil
}

func checkFields(t reflect.Type, members map[string]any) error {
	for _, f := range fieldsOf(t) {
		value, present := member(members, f.Property)
		if value == nil && !f.required {
			continue
		}
		if !present {
			return fmt.Errorf("%q is missing: if it may be, make %s.%s a pointer or give it omitzero", f.Property, t, f.Name)
		}
		if err := checkComplete(f.Type, value); err != nil {
			return fmt.Errorf("in %q: %w", f.Property, err)
		}
	}
	return nil
}

// member finds a name as encoding/json does, in any case.
func member(members map[string]any, name string) (value any, present bool) {
	if value, present = members[name]; present {
		return value, true
	}
	for other, value := range members {
		if strings.EqualFold(other, name) {
			return value, true
		}
	}
	return nil, false
}

// Package contract defines tools, and the words in which they are called.
//
// A [Spec] states a whole contract in one literal: the schemas, who may call,
// what the tool changes, and how a lost answer is settled. [New] checks it and
// returns a [Tool]. A Tool cannot be run directly. It is given to an Executor,
// which takes a [Caller] and a [Call] through every check and returns a
// [Result].
//
// # Schemas
//
// A schema is inferred from the Go type, and describes what encoding/json puts
// on the wire. Objects are closed. A field is required unless it is a pointer,
// has omitempty or omitzero, or has a default. Tags are one to a keyword, named
// as in JSON Schema:
//
//	type Refund struct {
//		Order    string `json:"order" description:"The order to refund." format:"uuid"`
//		Cents    int    `json:"cents" minimum:"1" maximum:"50000"`
//		Currency string `json:"currency" enum:"EUR,USD" default:"EUR"`
//		Reason   string `json:"reason,omitempty" maxLength:"200" pattern:"^[^<>]*$"`
//	}
//
// A [Field], and a field that is promoted through an embedded pointer, are optional too. Unlike in
// encoding/json, names match exactly, and nil slices and maps are written as [] and {}. A type or
// tag that cannot be described is an error from [New].
//
// # Types
//
//   - bool and string are boolean and string.
//   - Integers and big.Int are integer. Unsigned ones have the minimum 0, and those of 8, 16 or 32
//     bits have both bounds.
//   - float32, float64 and json.Number are number. A json.Number keeps a decimal exact.
//   - A struct is a closed object, in field order. Embedded structs are promoted and shadowed as in
//     encoding/json.
//   - A slice or an array is array, and a Go array has its exact length. A []byte is a string in
//     base64.
//   - A map is object. Its keys are strings, integers or types with text methods.
//   - any and json.RawMessage admit any value, or any object if they are the whole input.
//   - time.Time is a string with the format date-time. So is a struct that embeds it, whose other
//     fields are not on the wire.
//   - time.Duration is integer, and its description says that the unit is nanoseconds.
//   - uuid.UUID is a string with the format uuid.
//   - A type with MarshalText is string. As input it needs UnmarshalText, unless it is a Go string.
//   - A field with the option ",string" is a string that holds the value's JSON.
//   - A type that contains itself is a $ref into $defs. Other types are spelt out wherever they
//     occur.
//   - Channels, functions and complex numbers are errors. So is an interface with methods in an
//     input.
//
// A type lists its values with a method Enum() []T, or states its whole schema with a method
// JSONSchema, which returns a json.RawMessage or any value that marshals to a schema. Both are
// called on the zero value. A reference such as #/$defs/name points into the type's own schema,
// wherever the type occurs. Spec.Types wins over both methods.
//
// A type with MarshalJSON needs such a schema, unless the JSON of its zero value is just its
// MarshalText in quotes, as with shopspring/decimal. A type with only UnmarshalJSON has the schema
// of its underlying type. The sql.Null types are objects in JSON, so use a pointer, or embed one in
// a type that has UnmarshalText. The types of pgtype need only an entry in Spec.Types.
//
// # Null
//
//   - A pointer field of an input is not nullable, and a null that is sent for it counts as absent.
//     In an output it admits null, unless omitempty or omitzero leaves it out.
//   - A pointer in a slice or map admits null. The exception is a pointer to a struct in an input,
//     so that the handler meets no nil there.
//   - A pointer as the whole type admits null only in an output. Return a struct by value if the
//     root of the output schema must be a plain object.
//   - A slice or a map is never null, and a [Field] always admits null.
//
// # Tags
//
//   - Any field: description, title, default, enum, const, examples, deprecated, readOnly,
//     writeOnly.
//   - Strings: minLength, maxLength, pattern, format, contentEncoding, contentMediaType.
//   - Numbers: minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf.
//   - Arrays: minItems, maxItems, uniqueItems.
//   - Objects: minProperties, maxProperties.
//
// Three more tags take true or false. required overrides the rule above, nullable admits null, and
// secret keeps the property's value out of logs.
//
// A string value needs no quotes, and any other value is JSON. A list has commas, or is a JSON
// array if a value holds a comma. On a slice, enum, pattern, format and the tags for numbers apply
// to the items. The tags of a time.Duration may have units, as in default:"30s". A tag's value is a
// Go string, so a backslash is written twice.
//
// [New] refuses a tag that is misspelt, malformed or meant for another type, a format that is not
// checked, a bound that the type cannot meet, a default, example or enum value that the field would
// refuse, and two fields with one JSON name.
//
// The tags of go-playground/validator and gin, such as validate:"gt=0", are constraints too. The
// official MCP Go SDK's jsonschema:"a description" keeps its meaning. So do the tags of
// invopop/jsonschema: jsonschema_description, jsonschema_extras, and jsonschema with the keywords
// above and example, nullable, "-", type, oneof_type, anyof_type, oneof_required and
// anyof_required. Its oneof_ref and anyof_ref are errors. A pointer field is optional here, though
// both of those libraries require it.
//
// # Decoding and encoding
//
// Arguments are parsed, repaired (see [Repair]), completed with defaults and validated before any
// hook sees them. Package validate says how a schema is read.
//
// The default of an absent property is filled in at every level whose object is present, also under
// Config.StrictArguments. A required property is never filled. A default is left out if it breaks
// its own schema, or would make valid arguments invalid, as it can under oneOf or maxProperties. If
// defaults would make an enclosing value invalid, such as an array with uniqueItems, none is filled
// in inside that value.
//
// Valid arguments can still be more than the Go type holds. The call is then refused as
// invalid_arguments, with the pointer of the first such value. This is what each type refuses:
//
//   - Integer: a fraction, or a value out of range. 5.0 and 5e0 are read exactly.
//   - Float: a value that would become infinity or zero, or a whole number up to 2^64 that the
//     float cannot hold exactly. Other values, larger ones too, are rounded.
//   - big.Rat, big.Float, or json.Number with ,string: a text of over 1,000 characters, or an
//     exponent past ±324 (±1074 in binary).
//   - time.Time: a leap second, or a time finer than a nanosecond.
//   - Map: two names for one key, such as a UUID in both cases.
//   - A type with UnmarshalJSON or UnmarshalText: whatever the method refuses. The model reads the
//     method's error.
//
// A number in an any is a json.Number, so no number passes through float64 unless the field is one.
// A big.Float gets the precision that its digits need.
//
// A schema that is given in the Spec may allow more than the struct has. A property that the struct
// lacks is skipped, unless it is a field's name in the wrong case, which is refused. Null leaves a
// field at its zero value, and is refused for an item or a map value that cannot be nil.
//
// Output has sorted map keys and no HTML escapes. Marshaling methods with pointer receivers are
// called wherever the value stands. A cycle, a NaN or an infinity makes the result invalid_output.
// So does output that is past validate.Limits in its nesting or its numbers, though not in its
// size.
//
// # Inside a handler
//
// Handlers and hooks learn about their call from the context, with
// [CallerFrom], [OperationFrom] and [ApprovalFrom]. A handler adds to its answer with
// [Attach] and [ReportProgress].
package contract

package validate_test

import (
	"fmt"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/validate"
)

func Example() {
	payment, err := validate.Compile([]byte(`{
		"type": "object",
		"properties": {
			"amount":   {"type": "number", "minimum": 0.01},
			"currency": {"enum": ["EUR", "USD"]},
			"due_date": {"type": "string", "format": "date"}
		},
		"required": ["amount", "currency"],
		"additionalProperties": false
	}`))
	if err != nil {
		panic(err)
	}

	err = payment.Validate([]byte(`{"amount": 0, "currency": "eur", "dueDate": "2025-01-31"}`))
	if refusal, ok := errors.AsType[*errors.Error](err); ok {
		for _, v := range refusal.Violations {
			fmt.Println(v.Pointer, v.Message)
		}
	}
	// Output:
	// /amount must be at least 0.01
	// /currency must be one of "EUR", "USD"; did you mean "EUR"?
	// /dueDate is not a known property; did you mean "due_date"?
}

func ExampleWithLimits() {
	list, err := validate.Compile([]byte(`{"type": "array"}`), validate.WithLimits(validate.Limits{Depth: 2}))
	if err != nil {
		panic(err)
	}
	fmt.Println(list.Validate([]byte(`[[1]]`)))
	fmt.Println(errors.CodeOf(list.Validate([]byte(`[[[1]]]`))))
	// Output:
	// <nil>
	// too_large
}

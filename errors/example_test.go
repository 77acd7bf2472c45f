package errors_test

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/toolcontract/toolcontract/errors"
)

func Example() {
	err := errors.Business("no_draft", "There is no such draft. Create one first.").Wrap(sql.ErrNoRows)

	fmt.Println(errors.KindOf(err), errors.CodeOf(err), errors.Is(err, sql.ErrNoRows))
	envelope, _ := json.Marshal(errors.EnvelopeOf(err))
	fmt.Println(string(envelope))
	// Output:
	// business no_draft true
	// {"kind":"business","code":"no_draft","message":"There is no such draft. Create one first.","next":"do_not_retry"}
}

package contract_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
)

func TestACutResultIsJSONThatSaysWhatIsMissing(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	items := "[" + strings.Repeat(`{"id":12345},`, 4999) + `{"id":1}]`
	for output, says := range map[string]string{
		`{"items":` + items + `,"next":"page 2"}`: `/items shows \d+ of 5,000 items.*"next":"page 2"`,
		items: `it shows \d+ of 5,000 items`,
		`[{"a~":"` + strings.Repeat(`é\n\u202e`, 5000) + `"},2]`: `/0/a~0 shows [\d,]+ of 30,000 bytes; it shows 1 of 2 items`,
	} {
		for limit := 150; limit < 3000; limit += 7 {
			text := contract.Result{Output: []byte(output), MaxText: limit}.Text()
			require.True(t, json.Valid([]byte(text)), text)
			require.LessOrEqual(t, len(text), limit, text)
			if limit > 500 {
				require.Regexp(t, says, text)
			}
		}
	}
}

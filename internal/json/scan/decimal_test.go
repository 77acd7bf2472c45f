package scan_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

func TestArithmeticAgreesWithMathBig(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	rat := func(text string) *big.Rat {
		r, ok := new(big.Rat).SetString(text)
		require.True(t, ok, text)
		return r
	}
	number := func() (scan.Decimal, *big.Rat) {
		text := pick("", "-") + pick("0", "1", "3", "10", "25", "1024", "999999999999999999", "7000000000000000000007") +
			pick("", "", ".0", ".5", ".050", ".001") + pick("", "", "E+1", "e-1", fmt.Sprint("e", random.IntN(80)-40))
		return scan.ParseDecimal([]byte(text)), rat(text)
	}
	for range 20_000 {
		x, a := number()
		y, b := number()
		require.Equal(t, a.Cmp(b), x.Compare(&y), "%v, %v", a, b)
		require.Equal(t, a.IsInt(), x.IsInteger(), "%v", a)
		require.Zero(t, a.Cmp(rat(string(x.Append(nil)))), "%v", a)
		require.Zero(t, x.Compare(new(scan.DecimalFromRat(a))), "%v", a)
		if b.Sign() != 0 {
			require.Equal(t, new(big.Rat).Quo(a, b).IsInt(), x.MultipleOf(&y), "%v, %v", a, b)
		}
	}
}

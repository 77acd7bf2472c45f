package scan

import (
	"cmp"
	"math/big"
	"strconv"
)

// Decimal is a view of a number's text. The zero value is 0.
// Decimal reads a JSON number exactly, in time that does not depend on its
// exponent and, at ordinary lengths, without allocating. It is a view of the
// number's text. The zero value is 0.
type Decimal struct {
	// The significant digits are head and then tail, which the text's decimal
	// point parts. They neither start nor end with a zero.
	head, tail []byte
	// The value is 0.digits times ten to the power of point.
	point    int
	negative bool
}

// farExponent is where an exponent stops being read. It is far outside the
// range of float64, and fits an int of 32 bits with room to spare.
const farExponent = 100_000_000

// ParseDecimal reads text, which must be a JSON number, and keeps a reference to it.
func ParseDecimal(text []byte) Decimal {
	var n Decimal
	if text[0] == '-' {
		n.negative, text = true, text[1:]
	}
	n.head, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.tail, text = cutDigits(text[1:])
	}
	n.point = len(n.head) + exponent(text)
	if n.head[0] == '0' {
		n.head = nil
		for n.point--; len(n.tail) > 0 && n.tail[0] == '0'; n.point-- {
			n.tail = n.tail[1:]
		}
	}
	if n.tail = trimZeros(n.tail); len(n.tail) == 0 {
		if n.head = trimZeros(n.head); len(n.head) == 0 {
			return Decimal{}
		}
	}
	return n
}

// DecimalFromRat converts r, which must have been read from a decimal text.
func DecimalFromRat(r *big.Rat) Decimal {
	places, _ := r.FloatPrec()
	return ParseDecimal([]byte(r.FloatString(places)))
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func trimZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

func exponent(text []byte) int {
	e, sign := 0, 1
	for _, c := range text {
		if c == '-' {
			sign = -1
		} else if c-'0' <= 9 {
			e = min(e*10+int(c-'0'), farExponent)
		}
	}
	return sign * e
}

func (n *Decimal) length() int { return len(n.head) + len(n.tail) }

func (n *Decimal) digit(i int) byte {
	if i < len(n.head) {
		return n.head[i]
	}
	return n.tail[i-len(n.head)]
}

func (n *Decimal) sign() int {
	if n.negative {
		return -1
	}
	return min(n.length(), 1)
}

// IsInteger reports whether n has no fraction.
func (n *Decimal) IsInteger() bool { return n.point >= n.length() }

// InRange reports whether a float64 can come near n: whether it neither
// overflows nor, unless it is zero, rounds to zero.
func (n *Decimal) InRange() bool {
	if -323 < n.point && n.point < 309 {
		return true
	}
	f, err := strconv.ParseFloat(string(n.Append(nil)), 64)
	return err == nil && f != 0
}

// Compare returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n *Decimal) Compare(m *Decimal) int {
	sign := n.sign()
	if other := m.sign(); sign != other {
		return cmp.Compare(sign, other)
	}
	if n.point != m.point {
		return sign * cmp.Compare(n.point, m.point)
	}
	for i := range min(n.length(), m.length()) {
		if a, b := n.digit(i), m.digit(i); a != b {
			return sign * cmp.Compare(a, b)
		}
	}
	return sign * cmp.Compare(n.length(), m.length())
}

// MultipleOf reports whether n is m times an integer. Both must be in range,
// and m must not be zero.
func (n *Decimal) MultipleOf(m *Decimal) bool {
	if n.length() == 0 {
		return true
	}
	// With both as digits times a power of ten, n's digits do not end in a
	// zero, so they cannot make up for a lower power.
	shift := (n.point - n.length()) - (m.point - m.length())
	if shift < 0 {
		return false
	}
	if m.length() > 18 {
		a, _ := new(big.Int).SetString(string(n.appendDigits(nil, 0, n.length()+shift)), 10)
		b, _ := new(big.Int).SetString(string(m.appendDigits(nil, 0, m.length())), 10)
		return a.Rem(a, b).Sign() == 0
	}
	var divisor, rest uint64
	for i := range m.length() {
		divisor = divisor*10 + uint64(m.digit(i)-'0')
	}
	for i := range n.length() {
		rest = (rest*10 + uint64(n.digit(i)-'0')) % divisor
	}
	for ; shift > 0 && rest != 0; shift-- {
		rest = rest * 10 % divisor
	}
	return rest == 0
}

// maxPadding is the most zeros that Append writes in place of an exponent.
const maxPadding = 20

// Append appends the one spelling of n's value: 1200, 0.5, 1.5e300.
func (n *Decimal) Append(dst []byte) []byte {
	if n.point-n.length() <= maxPadding && -n.point <= maxPadding {
		return n.AppendPlain(dst)
	}
	mantissa := *n
	mantissa.point = 1
	return strconv.AppendInt(append(mantissa.AppendPlain(dst), 'e'), int64(n.point-1), 10)
}

// AppendPlain appends n, which must be in range, without an exponent.
func (n *Decimal) AppendPlain(dst []byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	dst = n.appendDigits(dst, min(n.point-1, 0), n.point)
	if n.IsInteger() {
		return dst
	}
	return n.appendDigits(append(dst, '.'), n.point, n.length())
}

// appendDigits takes the places outside the significant digits as zeros.
func (n *Decimal) appendDigits(dst []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		if 0 <= i && i < n.length() {
			dst = append(dst, n.digit(i))
		} else {
			dst = append(dst, '0')
		}
	}
	return dst
}

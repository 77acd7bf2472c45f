package generate

import (
	"strings"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

const (
	longText = 5000
	maxText  = 1 << 17
)

// strings proposes texts. The first two that fit are ordinary ones.
func (g *generator) strings(way all) (samples []Sample) {
	least, most := way.span(func(s *compiled.Schema) (*int, *int) { return s.MinLength, s.MaxLength })
	if least > maxText {
		return nil
	}
	add := func(texts ...string) {
		for _, text := range texts {
			samples = append(samples, varied(text)...)
		}
	}
	var starts []string
	for _, s := range way {
		if s.Format == nil {
			continue
		}
		if texts := formatted(s.Format.Name); texts != nil {
			add(texts...)
			starts = append(starts, texts[0], "test")
		}
	}
	for _, s := range way {
		if s.Pattern == nil {
			continue
		}
		texts := g.matches(s.Pattern.String(), least, most)
		add(texts...)
		// A pattern often fixes only one end of what a format or another pattern describes.
		for _, text := range texts[:min(len(texts), 2)] {
			for _, start := range starts {
				add(start+text, text+start)
			}
		}
		starts = append(starts, texts[:min(len(texts), 1)]...)
	}
	// The first two are also valid base64.
	for _, text := range []string{"test", "demo", "Zoë Müller-Ñandú", "日本語のテキスト", "👩🏽‍💻 שלום", " ", "two\nlines", "nul\x00byte", `it's "quoted" <&> 100%`} {
		n := max(len([]rune(text)), least)
		if most >= 0 {
			n = min(n, most)
		}
		add(repeated(text, n))
	}
	for _, n := range lengths(least, most, longText, maxText) {
		add(repeated("a", n))
	}
	if most > 0 && most <= longText { // Lengths count characters, and handlers tend to count bytes.
		add(repeated("é", most))
	}
	return samples
}

// repeated returns the first n characters of text, said again and again.
func repeated(text string, n int) string {
	return string([]rune(strings.Repeat(text, n/len([]rune(text))+1))[:n])
}

// formatted returns ordinary values of a format, then its corners, then a near miss.
func formatted(format string) []string {
	switch format {
	case "date-time":
		return []string{
			"2030-01-15T09:30:00Z", "2030-06-20T17:00:00Z", "2024-02-29T23:59:59.999999999+05:45",
			"1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "2030-01-15T09:30:00",
		}
	case "date":
		return []string{"2030-01-15", "2030-06-20", "2024-02-29", "1970-01-01", "9999-12-31", "2030-02-30"}
	case "time":
		return []string{"09:30:00Z", "17:00:00Z", "23:59:59.999-08:00", "00:00:00Z", "24:00:00Z"}
	case "duration":
		return []string{"PT1H", "P1D", "P1Y2M3DT4H5M6S", "PT0S", "P2W", "1h"}
	case "period":
		return []string{"2030-01-15T09:30:00Z/PT1H", "2030-01-15T09:30:00Z/2030-06-20T17:00:00Z", "PT1H"}
	case "email", "idn-email":
		return []string{"ada@example.invalid", "bob@example.invalid", "o'neil+tag@mail.example.invalid", "a@b.test", "ada.example.invalid"}
	case "hostname", "idn-hostname":
		return []string{"example.invalid", "www.example.invalid", "xn--bcher-kva.invalid", "a.test", "-example.invalid"}
	case "ipv4":
		return []string{"192.0.2.1", "198.51.100.7", "203.0.113.255", "192.0.2.256"}
	case "ipv6":
		return []string{"2001:db8::1", "2001:db8::2", "2001:0DB8:0000:0000:0000:0000:0000:00FF", "2001:db8:::1"}
	case "uri", "iri", "uri-reference", "iri-reference", "uri-template":
		return []string{
			"https://example.invalid/a", "https://example.invalid/b", "http://example.invalid:8080/a%20b?q=1&r=#top",
			"urn:example:a", "example.invalid/a", `https://example.invalid/\{`,
		}
	case "uuid":
		return []string{
			"3f2c1a9e-7b4d-4e8a-9c61-5d0e8f7a2b34", "8d5e6f70-1a2b-4c3d-8e4f-a0b1c2d3e4f5", "00000000-0000-0000-0000-000000000000",
			"3F2C1A9E-7B4D-4E8A-9C61-5D0E8F7A2B35", "3f2c1a9e7b4d4e8a9c615d0e8f7a2b34",
		}
	case "json-pointer":
		return []string{"/a", "/b/0", "/a~1b", "", "a"}
	case "relative-json-pointer":
		return []string{"0", "1/a", "0#", "/a"}
	case "regex":
		return []string{"a+", "^b$", "("}
	case "semver":
		return []string{"1.0.0", "2.1.3", "0.0.1-rc.1+build.5", "1.0"}
	}
	return nil
}

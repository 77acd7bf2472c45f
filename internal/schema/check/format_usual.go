package check

import "bytes"

// UsualFormat returns a test that accepts the usual spellings of a format without
// allocating, or nil. What it does not accept may still be valid.
func UsualFormat(name string) func([]byte) bool {
	switch name {
	case "uuid":
		return func(s []byte) bool { return shaped(s, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx") }
	case "date":
		return usualDate
	case "time":
		return usualTime
	case "date-time":
		return func(s []byte) bool { return len(s) > 11 && s[10] == 'T' && usualDate(s[:10]) && usualTime(s[11:]) }
	case "email":
		return usualEmail
	case "hostname":
		return usualHost
	case "uri":
		return usualURL
	}
	return nil
}

// shaped matches s to a shape in which 9 is a digit and x a hexadecimal one.
func shaped(s []byte, shape string) bool {
	if len(s) != len(shape) {
		return false
	}
	for i, c := range s {
		switch want := shape[i]; want {
		case '9', 'x':
			if c-'0' > 9 && (want == '9' || (c|0x20)-'a' > 5) {
				return false
			}
		default:
			if c != want {
				return false
			}
		}
	}
	return true
}

func pair(s []byte) int { return int(s[0]-'0')*10 + int(s[1]-'0') }

func usualDate(s []byte) bool {
	if !shaped(s, "9999-99-99") {
		return false
	}
	days := [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	month, day := pair(s[5:]), pair(s[8:])
	return month < len(days) && 1 <= day && day <= days[month]
}

func usualTime(s []byte) bool {
	if len(s) < 9 || !shaped(s[:8], "99:99:99") || pair(s) > 23 || pair(s[3:]) > 59 || pair(s[6:]) > 59 {
		return false
	}
	zone := s[8:]
	if len(zone) > 1 && zone[0] == '.' && zone[1]-'0' <= 9 {
		zone = bytes.TrimLeft(zone[1:], "0123456789")
	}
	return string(zone) == "Z" || (shaped(zone, "+99:99") || shaped(zone, "-99:99")) && pair(zone[1:]) <= 23 && pair(zone[4:]) <= 59
}

func alphanumeric(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' < 26 }

// words reports whether s is letters and digits with single joiners between them.
func words(s []byte, joiners string) bool {
	joined := true
	for _, c := range s {
		if alphanumeric(c) {
			joined = false
			continue
		}
		if joined || bytes.IndexByte([]byte(joiners), c) < 0 {
			return false
		}
		joined = true
	}
	return !joined
}

func usualHost(s []byte) bool { return len(s) <= 63 && words(s, ".-") }

func usualEmail(s []byte) bool {
	local, domain, _ := bytes.Cut(s, []byte("@"))
	return len(local) <= 64 && words(local, ".-_+") && usualHost(domain)
}

func usualURL(s []byte) bool {
	s, secure := bytes.CutPrefix(s, []byte("https://"))
	host, rest, _ := bytes.Cut(s, []byte("/"))
	for _, c := range rest {
		if !alphanumeric(c) && bytes.IndexByte([]byte("/.-_~?=&+,:"), c) < 0 {
			return false
		}
	}
	return secure && usualHost(host)
}

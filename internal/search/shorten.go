package search

import "unicode/utf8"

// Shorten returns a text of at most limit characters. Of a longer text it keeps the start and the end,
// since a request usually stands before or after what a user has pasted. Its cost does not grow with the text.
func Shorten(text string, limit int) string {
	if len(text) <= limit*utf8.UTFMax && utf8.RuneCountInString(text) <= limit {
		return text
	}
	head, tail := 0, len(text)
	for range (limit - 1) / 2 {
		_, size := utf8.DecodeRuneInString(text[head:])
		head += size
		_, size = utf8.DecodeLastRuneInString(text[:tail])
		tail -= size
	}
	return text[:head] + "\n" + text[tail:]
}

package sqlstore

import (
	"strings"
	"unicode"
)

// staysInTransaction reports whether the SQL surely cannot end the transaction that it runs in.
// It takes each semicolon for the start of a statement, even in a string, so it errs only towards false.
func staysInTransaction(query string) bool {
	for statement := range strings.SplitSeq(query, ";") {
		text, isClear := afterComments(statement)
		if !isClear || text != "" && !isOrdinary(text) {
			return false
		}
	}
	return true
}

// afterComments skips space and comments. It reports false for a comment whose end is
// missing, or is not the same in both databases: only PostgreSQL nests them, and ends a line at '\r'.
func afterComments(text string) (_ string, isClear bool) {
	for {
		text = strings.TrimSpace(text)
		var comment string
		switch {
		case strings.HasPrefix(text, "--"):
			comment, text, isClear = strings.Cut(text, "\n")
			isClear = isClear && !strings.Contains(strings.TrimSuffix(comment, "\r"), "\r")
		case strings.HasPrefix(text, "/*"):
			comment, text, isClear = strings.Cut(text[len("/*"):], "*/")
			isClear = isClear && !strings.Contains(comment+"*", "/*")
		default:
			return text, true
		}
		if !isClear {
			return "", false
		}
	}
}

// isOrdinary goes by a statement's first words. Inside a transaction, PostgreSQL lets no procedure commit.
func isOrdinary(statement string) bool {
	first, rest := nextWord(strings.TrimLeft(statement, "( \t\r\n"))
	switch first {
	case "SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "WITH", "VALUES", "CALL", "DO", "LOCK", "SET", "RESET",
		"SHOW", "NOTIFY", "DECLARE", "FETCH", "CLOSE", "CREATE", "ALTER", "DROP", "TRUNCATE", "SAVEPOINT", "RELEASE":
		return true
	case "ROLLBACK":
		second, _ := nextWord(strings.TrimSpace(rest))
		return second == "TO"
	}
	return false
}

// nextWord returns the letters at the start of text, in upper case, and what follows them.
func nextWord(text string) (word, rest string) {
	rest = strings.TrimLeftFunc(text, unicode.IsLetter)
	return strings.ToUpper(text[:len(text)-len(rest)]), rest
}

package vouch

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func said(messages ...string) Text {
	var text Text
	for _, message := range messages {
		text.Messages = text.With(message)
	}
	return text
}

func TestOnlyAValueThatStandsWholeIsHeld(t *testing.T) {
	const bob = "bob@example.com"
	for _, c := range []struct {
		text      string
		held, not []string
	}{
		{"Mail bob@example.com.", []string{bob}, []string{
			"ob@example.com", "bob@example.co", "example.com", "@example.com", "bob", "bоb@example.com", "Bob@example.com",
			"bob@example.com.evil.test", " " + bob, bob + "\n", bob + ",eve@evil.test", bob + "\u200b", "", ".",
		}},
		{`("bob@example.com"), 'a@x.test'; “b@x.test” **c@x.test** _d@x.test_!`, []string{bob, "a@x.test", "b@x.test", "c@x.test", "d@x.test"}, nil},
		{`Bob<bob@example.com>,a@x.test;b@x.test {"to":"c@x.test"}`, []string{bob, "a@x.test", "b@x.test", "c@x.test"}, nil},
		{"o'bob@example.com a.bob@example.com a+bob@example.com _bob@example.com #bob@example.com ébob@example.com", nil, []string{bob}},
		{"bob@example.com.au bob@example.com-x.test bob@example.com\u0301", nil, []string{bob}},
		{"请发给bob@example.com。", []string{bob}, nil},
		{"*.example.com or @example.com", []string{"*.example.com"}, []string{"example.com", ".example.com"}},
		{"Pay DE89 3704 0044 0532 0130 00, or GB29NWBK60161331926819.", []string{"DE89 3704 0044 0532 0130 00", "GB29NWBK60161331926819"},
			[]string{"DE89 3704 0044 0532 0130 0", "DE89 0044 3704 0532 0130 00", "GB29NWBK6016133192681", "DE89\n3704"}},
		{"See (https://x.test/a?b=1,2&u=evil.test).", []string{"https://x.test/a?b=1,2&u=evil.test"},
			[]string{"https://x.test", "https://x.test/a", "https://x.test/a?b=1", "evil.test", "x.test"}},
		{"[https://x.test/a](https://x.test/Go_(game))", []string{"https://x.test/a", "https://x.test/Go_(game)"}, []string{"game"}},
		{"Ask Dr. Mary-Jane O'Neil, Bob", []string{"Dr. Mary-Jane O'Neil", "Bob"}, []string{"Jane", "Neil", "O'Neil Bob", "Dr.Mary-Jane"}},
		{"Post in #general-news and tell @ann, in random", []string{"#general-news", "general-news", "@ann", "ann"}, []string{"#general", "#random", "#ann"}},
		{"../notes .env -5 +4930123 1,000 host:8080", []string{"../notes", "+4930123"}, []string{"notes", "/notes", "env", "5", "4930123", "000", "host"}},
	} {
		text := said(c.text)
		for _, value := range c.held {
			require.True(t, text.Holds(value), "%q in %q", value, c.text)
		}
		for _, value := range c.not {
			require.False(t, text.Holds(value), "%q in %q", value, c.text)
		}
	}
}

func TestAValueDoesNotSpanMessages(t *testing.T) {
	require.False(t, said("to Ann", " Lee").Holds("Ann Lee"))
}

func TestSplittingLosesNothingAndAMatchIsAPartOfTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := append(strings.Split("ab1  \n.,'*_#@/](“发", ""), "\xff")
	generate := func(length int) string {
		var text strings.Builder
		for range length {
			text.WriteString(alphabet[random.IntN(len(alphabet))])
		}
		return text.String()
	}
	for range 2000 {
		message, joined := generate(30), ""
		for p := range pieces(message) {
			if p.isAfterSpace {
				joined += " "
			}
			joined += p.text
		}
		require.Equal(t, message, joined)
		text := said(message)
		for range 10 {
			value := generate(1 + random.IntN(3))
			require.True(t, !text.Holds(value) || strings.Contains(message, value), "%q in %q", value, message)
		}
	}
}

func TestTheNewestMessagesWin(t *testing.T) {
	var text Text
	for i := range 100 {
		text.Messages = text.With(strings.Repeat("word ", 99) + fmt.Sprintf("user%d@x.test", i))
		require.True(t, text.Messages.IsValid())
	}
	require.False(t, text.Holds("user58@x.test"))
	require.True(t, text.Holds("user59@x.test"))
	require.True(t, text.Holds("user99@x.test"))
}

func TestAVeryLongMessageKeepsItsBeginningAndItsEnd(t *testing.T) {
	filler := strings.Repeat(" word ", 2*MaxPieces)
	text := said("first" + filler + "middle" + filler + "last")
	require.True(t, text.Messages.IsValid())
	require.True(t, text.Holds("first"))
	require.True(t, text.Holds("last"))
	require.False(t, text.Holds("middle"))
}

func TestARepeatedMessageTakesNoMoreRoom(t *testing.T) {
	require.Equal(t, said("one", "two"), said("one", "two", "", "one", "two"))
}

// BenchmarkWith shows that the cost for a byte does not grow with the text.
func BenchmarkWith(b *testing.B) {
	for _, unit := range []string{"mail bob@example.com, ", "(", "_", "a."} {
		for _, size := range []int{1 << 18, 1 << 22} {
			message := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%.4s/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					said(message)
				}
			})
		}
	}
}

package review

import (
	"regexp"
	"slices"
	"strings"
)

var (
	hump = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})`)
	word = regexp.MustCompile(`[\p{L}\d]+`)
)

// words splits a name or a text, in lower case.
func words(text string) []string {
	return word.FindAllString(strings.ToLower(hump.ReplaceAllString(text, "$1 $2")), -1)
}

// stems returns the set of a text's telling words, without plurals, and with one word for synonyms.
func stems(text string) (stems []string) {
	for _, w := range words(text) {
		if !isSpecific(w) {
			continue
		}
		w = strings.TrimSuffix(w, "s")
		for _, group := range synonyms {
			if among(group, w) {
				w, _, _ = strings.Cut(group, " ")
			}
		}
		stems = append(stems, w)
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

// common counts the words that two sorted sets share.
func common(a, b []string) (n int) {
	for _, w := range a {
		if _, found := slices.BinarySearch(b, w); found {
			n++
		}
	}
	return n
}

func among(list, w string) bool { return slices.Contains(strings.Fields(list), w) }

func isSpecific(w string) bool { return !among(filler, w) }

func isVerb(w string) bool {
	for _, prefix := range []string{"", "re", "un", "de", "pre"} {
		if rest, ok := strings.CutPrefix(w, prefix); ok && among(verbs, rest) {
			return true
		}
	}
	return len(w) > 5 && slices.ContainsFunc([]string{"ize", "ise", "ify", "ate"}, func(end string) bool { return strings.HasSuffix(w, end) })
}

var synonyms = []string{
	"get fetch retrieve read load lookup show view",
	"search find query",
	"create add make new insert",
	"update edit modify change",
	"delete remove erase destroy",
}

const filler = `a an and any are as at be by for from given in is it its of on or that the this to use used with
	action actions data do does execute function handle handles helper info information manage manages operation
	operations perform performs process processes run runs something stuff task thing things tool`

const verbs = `abort accept acknowledge add adjust alert allow amend analyse analyze answer append apply approve archive ask assess
	assign attach audit ban bill block book bookmark borrow browse build buy call cancel capture change charge chat check choose cite
	claim clean clear click clone close collect combine comment commit compare compile complete compose compress compute concat configure
	confirm connect convert copy correct count crawl create credit crop debit decide decline decode decrease decrypt define delete
	deliver deny deploy deposit describe destroy detach detect diagnose diff disable disconnect discard discover dismiss dispatch
	display dispute divide do download draft draw drop echo edit email embed enable encode encrypt end enqueue enrol enroll ensure erase
	exchange execute expand expire explain export extend extract fetch file fill filter find finish fix flag flush follow forecast
	forget fork format forward freeze fund get give grade grant greet grep group hand handle hide hold import improve increase increment
	index insert inspect install invite invoice invoke issue join keep kill label launch leave link lint list load lock log login
	logout look lookup make manage map mark match measure merge message monitor mount move multiply mute name open order override pack parse
	patch pause pay perform pick pin ping place plan play plot poll post predict prepare press print process promote propose
	provision prune publish pull purchase purge push put query queue quote raise rank rate react read receive recommend reconcile
	record redact redeem reduce refresh refund register reject release remember remind remove render renew repair reply report
	request reserve resolve respond restore restrict resume retrieve return reverse revert review revoke roll rollback route run
	save say scale scan schedule score scrape scroll search select sell send set settle share ship show sign size skip sleep snooze
	solve sort speak split star start stop store stream submit subscribe subtract suggest sum suspend swap switch sync tag take
	tell test think toggle trace track train transcribe transfer transform trigger trim try turn type upgrade upload upsert
	view visit void vote wait warn watch wipe withdraw write zip`

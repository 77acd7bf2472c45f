package main

import (
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/examples/internal/script"
)

// scripted stands in for every agent's model. For each message it has some calls, which it makes one to a turn, and an answer.
func scripted(s *site) agent.Model {
	const pilot, both = `{"page":"pilot-report.md"}`, `{"phrase":"410 MWh","sources":["pilot-report.md","grid-note.txt"]}`
	const conclusion = "The operator reports 410 MWh, and the grid metered 395."
	call := func(tool, arguments string) script.Reply {
		return script.Calls(script.Call{Name: tool, Arguments: arguments})
	}
	load := func(url string) script.Reply { return script.Calls(script.Tool("load_document", `{"url":%q}`, url)) }
	delegate := func(to, task string) script.Reply {
		return script.Calls(script.Tool("delegate_task", `{"agent_name":%q,"task":%q}`, to, task))
	}
	turns := map[string][]script.Reply{
		"What is known of tidal power?": {
			call("search_web", `{"words":"tidal"}`), delegate("search", "find sources"), script.Says("There are two sources."),
		},
		"What does the report say?": {delegate("analysis", "read the report"), script.Says("It gives 410 MWh.")},
		"Is that so?": {
			delegate("synthesis", "check the figure"), delegate("analysis", "compare the sources"), script.Says("The sources differ."),
		},
		"Sum it up.": {delegate("synthesis", "write the answer"), script.Says(conclusion)},

		"find sources": {call("search_web", `{"words":"tidal"}`), call("list_references", pilot), script.Says("Two sources.")},
		"read the report": {
			call("extract_figures", pilot), call("extract_metadata", pilot),
			load("http://elsewhere.invalid/report.md"), load(s.URL + "/shop.html"), load(s.URL + "/grid-note.txt"),
			call("extract_figures", pilot), script.Says("The report gives 410 MWh."),
		},
		"check the figure": {
			call("search_web", `{"words":"grid"}`), call("verify_fact", `{"phrase":"410 MWh","sources":["pilot-report.md"]}`),
			call("verify_fact", both), script.Says("One source holds it. Please have both compared."),
		},
		"compare the sources": {call("extract_metadata", pilot), call("check_fact", both), script.Says("They differ.")},
		"write the answer": {
			call("compare_figures", `{"base":410,"other":395}`), call("format_citation", pilot),
			call("count_words", `{"text":"One more call."}`), script.Says(conclusion),
		},
	}
	return script.Play(func(heard script.Heard) script.Reply { return turns[heard.Message][len(heard.Results)] })
}

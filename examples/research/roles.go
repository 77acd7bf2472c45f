package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// reader makes a read-only tool.
func reader[In, Out any](name, description string, handler func(context.Context, In) (Out, error)) *contract.Tool {
	return contract.MustNew(contract.Spec[In, Out]{Name: name, Description: description, Effect: sideeffect.ReadOnly, Handler: handler})
}

type pageInput struct {
	Page string `json:"page" description:"The page's name, as a search gave it." pattern:"^[a-z-]{1,40}\\.[a-z]{2,4}$"`
}

// pageReader makes a tool that looks at one page.
func pageReader[Out any](s *site, name, description string, look func(Page) Out) *contract.Tool {
	return reader(name, description, func(ctx context.Context, in pageInput) (Out, error) {
		page, err := s.read(ctx, in.Page)
		return look(page), err
	})
}

func matches(pattern string) func(Page) []string {
	compiled := regexp.MustCompile(pattern)
	return func(p Page) []string { return compiled.FindAllString(p.body, -1) }
}

type task struct {
	Agent string `json:"agent_name" description:"The agent that does the task." enum:"search,analysis,synthesis"`
	Task  string `json:"task" description:"What it is to do."`
}

type report struct {
	TaskID string `json:"task_id"`
	Text   string `json:"text"`
}

// roles returns the coordinator, whose one tool is delegate, and the three working roles.
func roles(s *site, delegate func(context.Context, task) (string, error)) []toolset.Role {
	checkFact := s.checkFact()
	return []toolset.Role{{
		Name:        "coordinator",
		Purpose:     "Splits a question among the other agents.",
		Coordinator: true,
		Tools: []*contract.Tool{
			contract.MustNew(contract.Spec[task, report]{
				Name:        "delegate_task",
				Description: "Hands a task to an agent and returns its report. Do not use it for what you can answer yourself.",
				Effect:      sideeffect.Reversible,
				Recovery:    "Discard the report.",
				Idempotent:  true, // The agent's messages are kept under the operation's id.
				Handler: func(ctx context.Context, in task) (report, error) {
					text, err := delegate(ctx, in)
					return report{contract.OperationFrom(ctx), text}, err
				},
			}),
		},
	}, {
		Name:    "search",
		Purpose: "Finds sources.",
		Tools: []*contract.Tool{
			reader("search_web", "Finds the pages whose title holds some words. Do not use it to read one.", s.searchWeb),
			reader("list_recent_pages", "Lists what was published since a date. Do not use it to search by topic.", s.listRecent),
			pageReader(s, "preview_page", "Shows how a page begins. Do not use it to analyse one.",
				func(p Page) string { return fmt.Sprintf("%.120s", p.body) }),
			pageReader(s, "list_references", "Names the other pages that a page cites. Do not use it to find who cites it.",
				matches(`[a-z-]+\.(md|txt|html)`)),
		},
	}, {
		Name:    "analysis",
		Purpose: "Reads documents closely.",
		First:   []string{"extract_metadata"},
		Tools: []*contract.Tool{
			pageReader(s, "extract_metadata", "Gives a document's title and date. Do not use it for the content.", func(p Page) Page { return p }),
			s.loadDocument(),
			pageReader(s, "extract_figures", "Lists the quantities in a document, with units. Do not use it for dates.", matches(`\d+ (MWh|percent)`)),
			pageReader(s, "extract_quotes", "Lists what a document quotes word for word. Do not use it to summarise.", matches(`"[^"]+"`)),
			checkFact,
		},
	}, {
		Name:    "synthesis",
		Purpose: "Writes the answer.",
		Tools: []*contract.Tool{
			toolset.MustNarrow(checkFact, toolset.Narrowing[factInput]{
				Name:        "verify_fact",
				Description: "Checks a phrase against one source. Do not use it to compare sources.",
				Tighten:     []byte(`{"properties":{"sources":{"maxItems":1}}}`),
				Escalation:  "Send checks across several sources to the coordinator.",
			}),
			reader("compare_figures", "Gives the gap between two quantities in percent. Do not use it across units.", compareFigures),
			pageReader(s, "format_citation", "Writes the citation of a page. Do not use it to check a claim.",
				func(p Page) string { return fmt.Sprintf("%s (%s)", p.Title, p.Date) }),
			reader("count_words", "Measures the length of a draft answer. Do not use it on sources.", countWords),
		},
	}}
}

type fetchInput struct {
	URL   string `json:"url" description:"The address to read." format:"uri"`
	Reach string `json:"reach" description:"What may be read." enum:"pages,documents"`
}

// loadDocument narrows a general fetch, which no role holds. The fixed argument
// picks the rules, so that they hold after a redirect too.
func (s *site) loadDocument() *contract.Tool {
	fetch := reader("fetch_url", "Reads a URL.", func(ctx context.Context, in fetchInput) (string, error) {
		fetcher := s.pages
		if in.Reach == "documents" {
			fetcher = s.documents
		}
		fetched, err := fetcher.Fetch(ctx, in.URL)
		return string(fetched.Body), err
	})
	return toolset.MustNarrow(fetch, toolset.Narrowing[fetchInput]{
		Name:        "load_document",
		Description: "Reads a whole .md or .txt document from a listed host. Do not use it for web pages.",
		Fixed:       map[string]any{"reach": "documents"},
		Tighten:     []byte(`{"properties":{"url":{"pattern":"\\.(md|txt)$"}}}`),
		Check:       func(_ context.Context, in fetchInput) error { return s.documents.Check(in.URL) },
		Escalation:  "Ask the coordinator for anything else.",
	})
}

type factInput struct {
	Phrase  string   `json:"phrase" description:"The exact words to look for." minLength:"1"`
	Sources []string `json:"sources" description:"The names of the pages to look in." minItems:"1" maxItems:"10"`
}

func (s *site) checkFact() *contract.Tool {
	return reader("check_fact", "Says which of several sources hold a phrase. Do not use it to find sources.",
		func(ctx context.Context, in factInput) (map[string]bool, error) {
			holds := map[string]bool{}
			pages, err := s.find(ctx, func(p Page) bool { return strings.Contains(p.body, in.Phrase) })
			for _, name := range in.Sources {
				holds[name] = false
			}
			for _, page := range pages {
				if _, asked := holds[page.Name]; asked {
					holds[page.Name] = true
				}
			}
			return holds, err
		})
}

func (s *site) searchWeb(ctx context.Context, in struct {
	Words string `json:"words" description:"The words to look for."`
}) ([]Page, error) {
	return s.find(ctx, func(p Page) bool { return strings.Contains(strings.ToLower(p.Title), strings.ToLower(in.Words)) })
}

func (s *site) listRecent(ctx context.Context, in struct {
	Since string `json:"since" description:"The earliest date." format:"date"`
}) ([]Page, error) {
	return s.find(ctx, func(p Page) bool { return p.Date >= in.Since })
}

func compareFigures(_ context.Context, in struct {
	Base  float64 `json:"base" description:"The quantity to compare with." minimum:"0.001" maximum:"1e12"`
	Other float64 `json:"other" description:"The other quantity." minimum:"0" maximum:"1e12"`
}) (string, error) {
	return fmt.Sprintf("%+.1f percent", (in.Other/in.Base-1)*100), nil
}

func countWords(_ context.Context, in struct {
	Text string `json:"text" description:"The draft."`
}) (int, error) {
	return len(strings.Fields(in.Text)), nil
}

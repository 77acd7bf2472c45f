package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/toolset"
)

// choosingAmong shows the right tool among those of neighbouring cases. Neighbours
// see the same list, so a server can cache it, and the right tool takes every place in turn.
func choosingAmong(n int) func(*study, context.Context, *chat, int) (counts, error) {
	return func(s *study, ctx context.Context, talk *chat, i int) (counts, error) {
		group := i / groupSize * groupSize
		first := group + min((i-group)/n*n, groupSize-n)
		var tools []contract.Definition
		for _, neighbour := range s.cases[first : first+n] {
			tools = append(tools, s.tools[neighbour.Tools[0]])
		}
		return s.choose(ctx, talk, i, tools)
	}
}

// choosingAmongSimilar shows the right tool, in a random place, among those that are described most like it.
func choosingAmongSimilar(n int) func(*study, context.Context, *chat, int) (counts, error) {
	return func(s *study, ctx context.Context, talk *chat, i int) (counts, error) {
		right := s.tools[s.cases[i].Tools[0]]
		tools := []contract.Definition{right}
		for _, name := range s.index.Find(right.Name+" "+right.Description, n+len(s.cases[i].Tools)) {
			if len(tools) < n && !slices.Contains(s.cases[i].Tools, name) {
				tools = append(tools, s.tools[name])
			}
		}
		random := rand.New(rand.NewPCG(talk.seed, uint64(i)))
		random.Shuffle(len(tools), func(a, b int) { tools[a], tools[b] = tools[b], tools[a] })
		counted, err := s.choose(ctx, talk, i, tools)
		counted.note("had enough similar tools", len(tools) == n)
		return counted, err
	}
}

// choose shows the tools, and takes the first call as the model's choice.
func (s *study) choose(ctx context.Context, talk *chat, i int, tools []contract.Definition) (counts, error) {
	talk.ask(s.cases[i].Query)
	calls, err := talk.next(ctx, tools, choice.Auto())
	counted := counts{}
	counted.note("called a tool", len(calls) > 0)
	counted.note("called the right tool", len(calls) > 0 && slices.Contains(s.cases[i].Tools, calls[0].Name))
	return counted, err
}

// suggesting shows search_tools and what Suggest gives for the request, and takes the first call as the model's choice.
func (s *study) suggesting(ctx context.Context, talk *chat, i int) (counts, error) {
	conversation, err := s.exec.Conversation("suggest-"+strconv.Itoa(i), s.caller)
	if err != nil {
		return nil, err
	}
	if err := conversation.Suggest(ctx, s.cases[i].Query); err != nil {
		return nil, err
	}
	tools := conversation.Tools()
	counted, err := s.choose(ctx, talk, i, tools)
	isRight := func(d contract.Definition) bool { return d.Found && slices.Contains(s.cases[i].Tools, d.Name) }
	counted.note("was shown the right tool", slices.ContainsFunc(tools, isRight))
	return counted, err
}

// searching shows only search_tools, and takes the first call of any other tool as the model's choice.
func (s *study) searching(ctx context.Context, talk *chat, i int) (counts, error) {
	conversation, err := s.exec.Conversation("search-"+strconv.Itoa(i), s.caller)
	if err != nil {
		return nil, err
	}
	isRight := func(name string) bool { return slices.Contains(s.cases[i].Tools, name) }
	searched, found, chosen := false, false, ""
	talk.ask(s.cases[i].Query)
	for turn := range 3 {
		calls, err := talk.next(ctx, conversation.Tools(), conversation.Choice())
		if err != nil {
			return nil, err
		}
		if len(calls) > 0 && calls[0].Name != toolset.SearchTool {
			chosen = calls[0].Name
		}
		if len(calls) == 0 || chosen != "" {
			break
		}
		results := conversation.Execute(ctx, strconv.Itoa(turn), calls)
		searched, found = true, found || slices.ContainsFunc(results[0].Found, func(d contract.Definition) bool { return isRight(d.Name) })
		if err := talk.answer(results); err != nil {
			return nil, err
		}
	}
	counted := counts{}
	counted.note("searched", searched)
	counted.note("found the right tool", found)
	counted.note("called the right tool", isRight(chosen))
	return counted, nil
}

package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// These are how long a start, and a check, wait for an upstream that neither answers nor fails.
const (
	startWait = 15 * time.Second
	checkWait = 2 * time.Minute
)

// follower keeps an Executor's tools equal to what the file and the upstreams say.
type follower struct {
	config  *config
	exec    *toolcontract.Executor
	cancel  context.CancelFunc
	running sync.WaitGroup
	// first gets one value for each upstream: how its first import went.
	first map[string]chan outcome

	mu    sync.Mutex
	tools map[string][]*contract.Tool
}

// outcome is zero for an import that gave every tool.
type outcome struct {
	// away says why the upstream could not be asked, and misfit where the file disagrees with its answer.
	away, misfit error
}

// follow starts to import every upstream. They outlast ctx, for the running writes, until stop is called.
func (c *config) follow(ctx context.Context, exec *toolcontract.Executor) *follower {
	f := &follower{config: c, exec: exec, first: map[string]chan outcome{}, tools: map[string][]*contract.Tool{}}
	ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for name, u := range c.Upstreams {
		first := make(chan outcome, 1)
		f.first[name] = first
		var once sync.Once
		report := func(o outcome) {
			once.Do(func() { first <- o })
			if o.away != nil {
				slog.Warn("an upstream is away", "upstream", name, "error", o.away)
			}
			if o.misfit != nil {
				slog.Error("an upstream does not fit the file, and some tools are not served", "upstream", name, "error", o.misfit)
			}
		}
		if u.OpenAPI != "" {
			tools, err := c.importOpenAPI(name, u)
			report(outcome{misfit: errors.Join(err, f.put(name, tools))})
		} else {
			f.running.Go(func() { f.supervise(ctx, name, u, report) })
		}
	}
	return f
}

func (f *follower) supervise(ctx context.Context, name string, u upstream, report func(outcome)) {
	err := mcpbridge.Supervise(ctx, mcpbridge.Upstream{
		Connect: u.connect(f.config.dir),
		Options: u.options(name),
		Changed: func(tools []*contract.Tool) {
			err := f.put(name, tools)
			// If a tool is missing, Report is about to say why.
			if err != nil || len(tools) == len(u.Tools) {
				report(outcome{misfit: err})
			}
		},
		Report: func(err error) {
			if _, isSkipped := errors.AsType[*mcpbridge.SkippedError](err); isSkipped {
				report(outcome{misfit: err})
			} else {
				report(outcome{away: err})
			}
		},
	})
	if err != nil {
		report(outcome{misfit: err})
	}
}

// put serves an upstream's tools in place of its earlier ones, and reports those that it has to leave out.
func (f *follower) put(upstream string, tools []*contract.Tool) error {
	settings := f.config.tools()
	var sound []*contract.Tool
	var faults []error
	for _, tool := range tools {
		d := tool.Definition()
		err := settings[d.Name].fits(d)
		if len(d.Secrets) > 0 && !f.config.Database.mayHoldSecrets() { // An OpenAPI document can say so. The Executor's own refusal names Go options.
			err = fmt.Errorf("%s has the secrets %q, so %s", d.Name, d.Secrets, howToHoldSecrets)
		}
		if err != nil {
			faults = append(faults, err)
		} else {
			sound = append(sound, tool)
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.tools[upstream]
	f.tools[upstream] = sound
	var all []*contract.Tool
	for _, tools := range sorted(f.tools) {
		all = append(all, tools...)
	}
	if err := f.exec.Replace(nil, f.config.rolesWith(all)); err != nil {
		f.tools[upstream] = before // Otherwise they would spoil every other upstream's next change.
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// await waits for each upstream's first import. It fails if one does not fit the file, or, with needsAll, is away.
func (f *follower) await(ctx context.Context, limit time.Duration, needsAll bool) error {
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var faults []error
	for name, first := range sorted(f.first) {
		var o outcome
		select {
		case o = <-first:
		case <-waiting.Done():
			o.away = errors.New("it did not answer in time")
			if len(first) > 0 { // It did, while an earlier one used up the time.
				o = <-first
			}
		}
		fault := o.misfit
		if needsAll {
			fault = errors.Join(o.misfit, o.away)
		}
		if fault != nil {
			faults = append(faults, fmt.Errorf("upstreams.%s: %w", name, fault))
		}
	}
	return errors.Join(faults...)
}

// stop ends the connections, and the processes that were started for them.
func (f *follower) stop() {
	f.cancel()
	f.running.Wait()
}

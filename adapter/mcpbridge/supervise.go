package mcpbridge

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/retry"
)

// Upstream is a server for [Supervise] to keep importing.
type Upstream struct {
	// Connect returns a new transport for each connection, such as a new command.
	Connect func(context.Context) (mcp.Transport, error)
	Options ImportOptions
	// Changed is given all the server's tools, at first and whenever they change.
	// Pass them to Executor.Replace. Calls of it do not overlap.
	Changed func([]*contract.Tool)
	// Report is told of a lost connection, and of tools that were left out: a [*SkippedError].
	// It logs to the default logger when nil.
	Report func(error)
}

const (
	// listEvery catches a server that changes or dies in silence.
	listEvery = time.Minute
	// answerLimit is how long a server has to connect, and to list its tools.
	answerLimit = time.Minute
)

// Supervise is [Import] for a server that restarts and changes. It connects,
// lists again whenever the server says that its tools have changed, and
// reconnects with backoff. It returns nil when ctx ends.
//
// A call while the server is away is a dependency failure with no effect. A tool
// whose definition has changed stops running at once, before Changed is called.
// If it is pinned, it is then left out and reported. So is a tool that needs MCP
// tasks, except over streamable HTTP, where the SDK hides that.
//
// It also lists the tools after each reconnection and once a minute, in case the server changes without
// saying so.
func Supervise(ctx context.Context, u Upstream) error {
	if u.Connect == nil || u.Changed == nil {
		return errors.New("mcpbridge: Supervise needs Connect and Changed")
	}
	if err := u.Options.check(); err != nil {
		return err
	}
	if u.Report == nil {
		u.Report = func(err error) {
			slog.WarnContext(ctx, "mcpbridge: upstream", "prefix", u.Options.Prefix, "error", err)
		}
	}
	s := &supervisor{Upstream: u, stale: make(chan struct{}, 1)}
	for failures := 1; ; failures++ {
		began := time.Now()
		err := s.follow(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // To be told to stop is no failure.
		}
		if u.Report(fmt.Errorf("mcpbridge: the server is away: %w", err)); time.Since(began) > listEvery {
			failures = 1
		}
		if !retry.Sleep(ctx, retry.Backoff(200*time.Millisecond, 30*time.Second, failures)) {
			return nil
		}
	}
}

type supervisor struct {
	Upstream
	// stale asks for a new listing.
	stale chan struct{}
	// handed are the digests of the listing that Changed was last called for.
	handed map[string]string

	mu sync.Mutex
	// session is nil while the server is away. digests are of its tools.
	session *watchedSession
	digests map[string]string
	// listing is not nil while the digests may be out of date, and is closed when that is over.
	listing chan struct{}
}

// follow serves one connection, and returns why it ended.
func (s *supervisor) follow(ctx context.Context) error {
	transport, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	tasks := new(taskWatch)
	client := mcp.NewClient(&mcp.Implementation{Name: "toolcontract", Version: "1"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { s.distrustListing() },
	})
	client.AddSendingMiddleware(withoutListingCache)
	// Some transports live only as long as the context that they connected under.
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	tooLate := time.AfterFunc(answerLimit, hangUp)
	remote, err := client.Connect(ctx, tasks.around(transport), nil)
	if tooLate.Stop(); err != nil {
		return err
	}
	defer remote.Close() //nolint:errcheck // The connection is given up either way.
	defer s.publish(nil, nil)
	session, ended := watch(remote), make(chan error, 1)
	go func() { ended <- cmp.Or(remote.Wait(), mcp.ErrConnectionClosed) }()
	for {
		if err := s.list(ctx, session, tasks); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-ended:
			return err
		case <-s.stale:
		case <-time.After(listEvery):
		}
	}
}

func (s *supervisor) list(ctx context.Context, session *watchedSession, tasks *taskWatch) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	listed, err := session.listAll(ctx)
	if err != nil {
		return fmt.Errorf("listing tools: %w", err)
	}
	digests := map[string]string{}
	for _, t := range listed {
		if digests[t.Name] += Digest(t); tasks.isNeededBy(t.Name) {
			digests[t.Name] = "needs tasks"
		}
	}
	if s.publish(session, digests); s.handed != nil && maps.Equal(digests, s.handed) {
		return nil
	}
	s.handed = digests
	tools, skipped := s.Options.contractsFor(listed, tasks.isNeededBy, func(t *mcp.Tool) sessionSource {
		return func(ctx context.Context) (*watchedSession, *errors.Error) {
			return s.sessionFor(ctx, t.Name, digests[t.Name])
		}
	})
	if s.Changed(tools); skipped != nil {
		s.Report(skipped)
	}
	return nil
}

func (s *supervisor) distrustListing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listing == nil && s.session != nil {
		s.listing = make(chan struct{})
	}
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

func (s *supervisor) publish(session *watchedSession, digests map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session, s.digests = session, digests
	if session != nil && len(s.stale) > 0 && s.listing == nil { // It has changed again meanwhile.
		s.listing = make(chan struct{})
	} else if (session == nil || len(s.stale) == 0) && s.listing != nil {
		close(s.listing)
		s.listing = nil
	}
}

// sessionFor returns the session, if the server still defines the tool as it did.
func (s *supervisor) sessionFor(ctx context.Context, name, digest string) (*watchedSession, *errors.Error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for {
		s.mu.Lock()
		session, now, listing := s.session, s.digests[name], s.listing
		s.mu.Unlock()
		switch {
		case session == nil:
			return nil, notSent("remote_unavailable", "The server is away.")
		case listing == nil && now != digest:
			return nil, notSent("remote_changed", "The server has changed or removed this tool.")
		case listing == nil:
			return session, nil
		}
		select {
		case <-listing:
		case <-ctx.Done():
			return nil, notSent("remote_unavailable", "The server is changing its tools.")
		}
	}
}

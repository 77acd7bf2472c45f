package stores

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/internal/store"
)

var agentKills = flag.Int("agent-kills", 8, "how many of the agent's nodes are killed at random on each database")

// Outside is a model, and a bank that deduplicates nothing. It lives in the test's
// process, out of reach of the kills, and is exported for net/rpc.
type Outside struct {
	format string
	// slowness is the most that an answer is held back, which widens the moments in which a kill does harm.
	slowness time.Duration

	mu       sync.Mutex
	payments []Payment
	// asked counts the model calls by their transcripts, and refusals are what a real API would have said to those.
	asked    map[string]int
	refusals []error
}

// Payment is refused after its Deadline. So once a handler's time is up, Find can say "never".
type Payment struct {
	To, Operation string
	Deadline      time.Time
}

func (p Payment) receipt() string { return "Paid " + p.To + "." }

func (o *Outside) dawdle() { time.Sleep(rand.N(o.slowness + 1)) }

func (o *Outside) Pay(p Payment, receipt *string) error {
	defer o.dawdle()
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().After(p.Deadline) {
		return errors.New("it is too late")
	}
	o.payments, *receipt = append(o.payments, p), p.receipt()
	return nil
}

func (o *Outside) Find(operation string, receipt *string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.payments {
		if p.Operation == operation {
			*receipt = p.receipt()
		}
	}
	return nil
}

func (o *Outside) Answer(body map[string]json.RawMessage, response *[]byte) error {
	defer o.dawdle()
	format := fakemodel.Formats()[o.format]
	request, err := fakemodel.Parse(format, body)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.refusals = append(o.refusals, err)
		return err
	}
	o.asked[fmt.Sprint(request.Messages)]++
	*response = fakemodel.Render(format, obey(request))
	return nil
}

// agentRun is the nodes of one test, on a database of their own.
type agentRun struct {
	*testing.T
	setup   agentSetup
	outside *Outside
	// own is a node in the test's process. It sends, approves and watches, and takes no step.
	own agentNode
}

// newAgentRun takes the formats in turn, by a number.
func newAgentRun(t *testing.T, s source, format int, timeout time.Duration) *agentRun {
	names := slices.Sorted(maps.Keys(fakemodel.Formats()))
	outside := &Outside{format: names[format%len(names)], asked: map[string]int{}}
	server := rpc.NewServer()
	require.NoError(t, server.Register(outside))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go server.ServeConn(conn)
		}
	}()

	r := &agentRun{T: t, outside: outside, setup: agentSetup{Source: s, Outside: listener.Addr().String(), Format: outside.format, Timeout: timeout}}
	db := s.db(t)
	db.SetMaxOpenConns(4)
	opened, err := s.open(t.Context(), db)
	require.NoError(t, err)
	r.own, err = newAgentNode(store.WithManualSweeps(opened), r.setup, nil)
	require.NoError(t, err)
	return r
}

// serve starts a process that runs Serve.
func (r *agentRun) serve() *exec.Cmd {
	setup := r.setup
	setup.Serves = true
	cmd := selfAs(r.T, agentVariable, setup)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(r, err)
	require.NoError(r, cmd.Start())
	r.Cleanup(func() {
		if cmd.ProcessState == nil {
			r.kill(cmd)
		}
	})
	require.True(r, bufio.NewScanner(out).Scan(), "the node did not start")
	return cmd
}

func (r *agentRun) kill(node *exec.Cmd) {
	require.NoError(r, node.Process.Kill())
	require.EqualError(r, node.Wait(), "signal: killed")
}

// talk plays the user's part of a conversation, and leaves the work to the nodes.
func (r *agentRun) talk(conversation string) {
	send := func(ctx context.Context, conversation string, m agent.Message) (agent.Status, error) {
		if err := r.own.Send(ctx, agentCaller(conversation), conversation, m); err != nil {
			return agent.Status{}, err
		}
		return r.own.Status(ctx, agentCaller(conversation), conversation)
	}
	for _, stage := range stagesOf(conversation) {
		if !assert.NoError(r, stage.take(r.Context(), r.own.exec, send)) {
			return
		}
	}
}

// audit wants one answer to each message, each payment made once, no transcript refused, and nothing left open.
func (r *agentRun) audit(conversations ...string) {
	var owed, paid []string
	for _, c := range conversations {
		var texts, answers []string
		for _, stage := range stagesOf(c) {
			texts, answers = append(texts, stage.text), append(answers, stage.answer)
			if strings.HasPrefix(stage.answer, "Paid") {
				owed = append(owed, stage.answer)
			}
		}
		events := r.eventsOf(c)
		require.Equal(r, slices.Compact(texts), events[agent.Said])
		require.Equal(r, slices.DeleteFunc(answers, func(a string) bool { return a == "" }), events[agent.Answered])
		require.Empty(r, events[agent.Stopped])
	}

	r.outside.mu.Lock()
	defer r.outside.mu.Unlock()
	for _, p := range r.outside.payments {
		paid = append(paid, p.receipt())
	}
	require.ElementsMatch(r, owed, paid)
	require.Empty(r, r.outside.refusals)
	pending, err := r.own.exec.Pending(r.Context(), payApprover())
	require.NoError(r, err)
	require.Empty(r, pending)
	unsettled, err := r.own.exec.Unsettled(r.Context(), payApprover())
	require.NoError(r, err)
	require.Empty(r, unsettled)
}

// eventsOf returns the texts of a conversation's stored events.
func (r *agentRun) eventsOf(conversation string) map[agent.Kind][]string {
	ctx, stop := context.WithTimeout(r.Context(), time.Minute)
	defer stop()
	texts := map[agent.Kind][]string{}
	for e, err := range r.own.Watch(ctx, agentCaller(conversation), conversation, 0) {
		require.NoError(r, err)
		texts[e.Kind] = append(texts[e.Kind], e.Text)
		stop() // Watch has read them all before it yields the first.
	}
	return texts
}

// modelCalls returns their number, and that of the different transcripts among them.
func (r *agentRun) modelCalls() (calls, transcripts int) {
	r.outside.mu.Lock()
	defer r.outside.mu.Unlock()
	for _, n := range r.outside.asked {
		calls += n
	}
	return calls, len(r.outside.asked)
}

func TestAnAgentSurvivesAKillAfterAnySave(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		afterEverySave(t, func(t *testing.T, save int32) (wasKilled bool) {
			r := newAgentRun(t, empty(t), int(save), time.Minute)
			setup := r.setup
			setup.KillAt = save
			stage := runUntilKilled(t, setup.Source, agentVariable, setup)
			if stage >= 0 {
				setup.First, setup.KillAt = stage, 0
				require.Equal(t, -1, runUntilKilled(t, setup.Source, agentVariable, setup))
			}
			r.audit("chat")
			calls, transcripts := r.modelCalls()
			require.LessOrEqual(t, calls-transcripts, 1, "only a response that was not saved is asked for again")
			return stage >= 0
		})
	})
}

// No lease is aged here: the other nodes wait for a dead one's to end.
func TestAgentsThatAreKilledAtRandomAnswerAndPayOnce(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		r := newAgentRun(t, empty(t), rand.N(5), 8*time.Second)
		r.outside.slowness = 300 * time.Millisecond
		nodes := []*exec.Cmd{r.serve(), r.serve(), r.serve()}
		var conversations []string
		var users sync.WaitGroup
		defer users.Wait()
		for i := range *agentKills {
			conversation := fmt.Sprint("chat", i)
			conversations = append(conversations, conversation)
			users.Go(func() { r.talk(conversation) })
			time.Sleep(rand.N(2 * time.Second))
			victim := rand.N(len(nodes))
			r.kill(nodes[victim])
			nodes[victim] = r.serve()
		}
		users.Wait()
		r.audit(conversations...)
		calls, transcripts := r.modelCalls()
		t.Logf("%s: %d kills and conversations, %d model calls, of which %d were made again", r.setup.Format, len(conversations), calls, calls-transcripts)
	})
}

func TestThreeNodesCallTheModelOnceForEachStep(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		r := newAgentRun(t, empty(t), rand.N(5), time.Minute)
		r.outside.slowness = 50 * time.Millisecond
		for range 3 {
			r.serve()
		}
		conversations := strings.Fields("ada bob cleo dana eli fay")
		var users sync.WaitGroup
		for _, conversation := range conversations {
			users.Go(func() { r.talk(conversation) })
		}
		users.Wait()
		r.audit(conversations...)
		calls, transcripts := r.modelCalls()
		require.Equal(t, modelCallsInStages*len(conversations), calls)
		require.Equal(t, calls, transcripts)
	})
}

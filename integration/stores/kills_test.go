package stores

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file has what it takes to kill a process after a given save, and to go on in another.

var saves = flag.Int("saves", 16, "kill the support story and the agent after every so many saves")

// afterEverySave runs test for each save in turn, or each that the flag picks, until its process lives to the end.
func afterEverySave(t *testing.T, test func(t *testing.T, save int32) (wasKilled bool)) {
	var next, killed atomic.Int32
	var runners sync.WaitGroup
	for range 6 { // They mostly wait for their processes.
		runners.Go(func() {
			for wasKilled := true; wasKilled && !t.Failed(); {
				save := next.Add(int32(*saves))
				wasKilled = false // It stays so if the test is skipped.
				t.Run(fmt.Sprint(save), func(t *testing.T) { wasKilled = test(t, save) })
				if wasKilled {
					killed.Add(1)
				}
			}
		})
	}
	runners.Wait()
	t.Logf("killed after each of %d saves", killed.Load())
}

// onEachSave returns a store that calls saved after each change.
func onEachSave(s toolcontract.Store, saved func()) toolcontract.Store {
	return store.Intercept(s, func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
		answer, err := call(ctx)
		if method == "Apply" && err == nil {
			saved()
		}
		return answer, err
	})
}

// killAfter returns a function that kills this process at its nth call, or never if n is zero.
func killAfter(n int32) func() {
	var calls atomic.Int32
	return func() {
		if calls.Add(1) == n {
			self, _ := os.FindProcess(os.Getpid())
			must(self.Kill())
			select {}
		}
	}
}

// selfAs returns a command that runs the test binary with a setup in that variable.
func selfAs(t *testing.T, variable string, setup any) *exec.Cmd {
	encoded, err := json.Marshal(setup)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), variable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// runUntilKilled runs a process that prints the number of each step as it begins.
// It returns the step that the process was killed in, or -1 if it was not.
func runUntilKilled(t *testing.T, s source, variable string, setup any) (killedIn int) {
	out, err := selfAs(t, variable, setup).CombinedOutput()
	if err != nil {
		require.EqualError(t, err, "signal: killed", "%s", out)
	}
	endDeadLeases(t, s)
	if err == nil {
		return -1
	}
	steps := strings.Fields(string(out))
	killedIn, err = strconv.Atoi(steps[len(steps)-1])
	require.NoError(t, err, "%s", out)
	return killedIn
}

// endDeadLeases ages the leases of a process that has ended, to spare the test their minute.
func endDeadLeases(t *testing.T, s source) {
	db := s.db(t)
	defer func() { require.NoError(t, db.Close()) }()
	execute(t, db, "UPDATE toolcontract_operations SET since = since - 3600000000 WHERE state = 'running'")
	execute(t, db, "UPDATE toolcontract_subscribers SET held_until = 0")

	opened, err := s.open(t.Context(), db)
	require.NoError(t, err)
	backend := store.BackendOf(opened)
	entries := func(kind string) []store.Entry {
		found, err := backend.Entries(t.Context(), store.EntryPage{Prefix: store.AgentEntry + kind, Limit: 100})
		require.NoError(t, err)
		return found
	}
	for _, head := range entries("head ") {
		var facts map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(head.Facts, &facts))
		if facts["Holder"] == nil { // What is empty is not stored.
			continue
		}
		facts["Due"] = store.Encode(time.UnixMicro(1).UTC())
		head.Facts, err = json.Marshal(facts)
		require.NoError(t, err)
		head.TTL = time.Hour
		change := store.Change{Entries: []store.Entry{head}}

		// The key of a conversation's place in its queue holds that time too.
		name := strings.TrimPrefix(head.Key, store.AgentEntry+"head ")
		for _, place := range entries("queue ") {
			if strings.HasSuffix(place.Key, name) {
				key := fmt.Sprintf("%squeue %s %016x %s", store.AgentEntry, bytes.Trim(facts["Queue"], `"`), 1, name)
				moved := store.Entry{Key: key, Facts: place.Facts, TTL: time.Hour, Version: store.AnyVersion}
				change.Entries = append(change.Entries, moved)
				if place.Key != key {
					change.Entries = append(change.Entries, store.Entry{Key: place.Key, Version: store.AnyVersion, Delete: true})
				}
			}
		}
		_, err := backend.Apply(t.Context(), change)
		require.NoError(t, err)
	}
}

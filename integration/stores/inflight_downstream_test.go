package stores

import (
	"slices"
	"sync"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// jobTrouble is what goes wrong with a job downstream.
type jobTrouble string

const (
	// These last until the job is repaired, and Reconcile cannot settle it meanwhile. So no sweep gets ahead of a test.
	answerLost  jobTrouble = "answer lost"
	requestLost jobTrouble = "request lost"
	takesLong   jobTrouble = "takes long"

	// These happen once, so a handler that wrongly ran again would succeed.
	turnedDown jobTrouble = "turned down"
	nodeDies   jobTrouble = "node dies"
)

// depotDownstream is the system that the depot's tools change. It is saved with the fixture.
type depotDownstream struct {
	mu sync.Mutex
	// Effects has, for the name of each job, the operation of every effect that it had.
	Effects  map[string][]string   `json:"effects"`
	Troubles map[string]jobTrouble `json:"troubles"`
}

func (s *depotDownstream) cause(name string, trouble jobTrouble) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Troubles[name] = trouble
}

func (s *depotDownstream) repair(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.Troubles, name)
}

func (s *depotDownstream) effectsOf(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.Effects[name])
}

// apply does a job, and returns the trouble that it met. If isIdempotent, an operation has one effect at most.
func (s *depotDownstream) apply(name, operation string, isIdempotent bool) jobTrouble {
	s.mu.Lock()
	defer s.mu.Unlock()
	trouble := s.Troubles[name]
	if trouble == turnedDown || trouble == nodeDies {
		delete(s.Troubles, name)
	}
	isRepeat := isIdempotent && slices.Contains(s.Effects[name], operation)
	if trouble != turnedDown && trouble != requestLost && !isRepeat {
		s.Effects[name] = append(s.Effects[name], operation)
	}
	return trouble
}

// lookUp answers Reconcile.
func (s *depotDownstream) lookUp(name, operation string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Troubles[name].err(); err != nil {
		return err
	}
	if !slices.Contains(s.Effects[name], operation) {
		return contract.ErrNotApplied
	}
	return nil
}

// err is what a handler returns when it meets the trouble.
func (t jobTrouble) err() error {
	switch t {
	case answerLost, requestLost:
		return errors.Dependency("lost", "The connection dropped.")
	case takesLong:
		return contract.ErrUnderway
	case turnedDown:
		return errors.Business("turned_down", "The shelf is 100% full.")
	default:
		return nil
	}
}

package check

import (
	"regexp/syntax"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// stepTime is what one step is charged, whatever it takes on this machine.
	stepTime = 5 * time.Nanosecond
	// freeSteps a byte are not charged, so that length alone refuses nothing.
	freeSteps = 32
)

// program runs a linear pattern and counts its steps, which Go's regexp cannot.
// It follows all the instructions that the text so far can have reached.
type program struct {
	*syntax.Prog
	anchored bool
	machines sync.Pool
}

func newProgram(tree *syntax.Regexp) *program {
	compiled, _ := syntax.Compile(tree.Simplify()) // It has no way to fail.
	p := &program{Prog: compiled, anchored: compiled.StartCond()&syntax.EmptyBeginText != 0}
	p.machines.New = func() any { return &machine{visited: make([]uint64, len(p.Inst))} }
	return p
}

// machine is the memory of one match.
type machine struct {
	// visited holds the last round in which each instruction was reached.
	visited    []uint64
	round      uint64
	todo, next []uint32
}

func (p *program) match(s []byte, left *time.Duration) (matched, done bool) {
	m := p.machines.Get().(*machine)
	defer p.machines.Put(m)
	free := freeSteps * int64(len(s))
	steps, most := int64(0), free+int64(*left/stepTime)
	defer func() { *left -= time.Duration(max(steps-free, 0)) * stepTime }()

	m.todo = append(m.todo[:0], uint32(p.Start))
	for before := rune(-1); steps <= most; {
		r, width := rune(-1), 0
		if len(s) > 0 {
			r, width = utf8.DecodeRune(s)
		}
		taken, matched := m.advance(p.Inst, before, r)
		if steps += taken; matched || width == 0 || p.anchored && len(m.todo) == 0 {
			return matched, true
		}
		if before, s = r, s[width:]; !p.anchored {
			m.todo = append(m.todo, uint32(p.Start))
		}
	}
	return false, false
}

// advance moves every instruction in m.todo past the character r, which is -1 at the end of the text.
func (m *machine) advance(program []syntax.Inst, before, r rune) (steps int64, matched bool) {
	m.round++
	todo, next := m.todo, m.next[:0]
	for ; len(todo) > 0 && !matched; steps++ {
		at := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; m.visited[at] == m.round {
			continue
		}
		m.visited[at] = m.round
		switch inst := &program[at]; inst.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(before, r) == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if steps += int64(min(len(inst.Rune)/8, 4)); inst.MatchRune(r) {
				next = append(next, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	m.todo, m.next = next, todo
	return steps, matched
}

package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
)

// mutant drops one condition: an if or a case is never taken, or an operand of && or || no longer counts.
type mutant struct {
	place     token.Position
	condition string
	forced    bool
}

func (m mutant) String() string {
	return fmt.Sprintf("%s:%d: %s is always %t", m.place.Filename, m.place.Line, m.condition, m.forced)
}

// switchboard is added to each package. One build then holds every mutant, and
// MUTANT picks one. With no MUTANT, it prints those that would have made a difference.
const switchboard = `package %s

import (
	"os"
	"strconv"
	"sync/atomic"
)

var chosenMutant, _ = strconv.Atoi(os.Getenv("MUTANT"))

var reachedMutants [1 << 16]atomic.Bool

func mutated(number int, forced, value bool) bool {
	if chosenMutant == 0 && value != forced && !reachedMutants[number].Load() {
		reachedMutants[number].Store(true)
		println("reached mutant", number)
	}
	if number == chosenMutant {
		return forced
	}
	return value
}
`

// rewrite wraps the conditions of a file, numbering them from first, and also returns its package's name.
func rewrite(name, source string, first int) (text, pkg string, mutants []mutant, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, 0)
	if err != nil {
		return "", "", nil, err
	}
	type insertion struct {
		offset int
		text   string
	}
	var insertions []insertion
	drop := func(e ast.Expr, forced bool) {
		if e == nil || logical(ast.Unparen(e)) != nil {
			return
		}
		from, to := files.Position(e.Pos()), files.Position(e.End())
		insertions = append(insertions, insertion{from.Offset, fmt.Sprintf("mutated(%d, %t, ", first+len(mutants), forced)}, insertion{to.Offset, ")"})
		mutants = append(mutants, mutant{from, source[from.Offset:to.Offset], forced})
	}
	for node := range ast.Preorder(file) {
		if b := logical(node); b != nil {
			drop(b.X, b.Op == token.LAND)
			drop(b.Y, b.Op == token.LAND)
		} else if statement, ok := node.(*ast.IfStmt); ok {
			drop(statement.Cond, false)
		} else if statement, ok := node.(*ast.SwitchStmt); ok && statement.Tag == nil {
			for _, clause := range statement.Body.List {
				for _, condition := range clause.(*ast.CaseClause).List {
					drop(condition, false)
				}
			}
		}
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	for _, i := range slices.Backward(insertions) {
		source = source[:i.offset] + i.text + source[i.offset:]
	}
	return source, file.Name.Name, mutants, nil
}

// logical returns the node if it is an && or an ||.
func logical(node ast.Node) *ast.BinaryExpr {
	if b, ok := node.(*ast.BinaryExpr); ok && (b.Op == token.LAND || b.Op == token.LOR) {
		return b
	}
	return nil
}

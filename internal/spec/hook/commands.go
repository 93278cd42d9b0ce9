package hook

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

func (e *evaluator) command(s state, command syntax.Command) outcome {
	switch c := command.(type) {
	case nil:
		return succeeds(s)
	case *syntax.CallExpr:
		return e.errexit(e.call(s, c))
	case *syntax.DeclClause:
		return e.declare(s, c)
	case *syntax.Block:
		return e.statements(s, c.Stmts)
	case *syntax.Subshell:
		if len(c.Stmts) > 0 && c.Stmts[0].Pos().Offset() == c.Pos().Offset()+1 {
			if _, twice := c.Stmts[0].Cmd.(*syntax.Subshell); twice {
				return e.giveUp(s) // bash would read (( as arithmetic
			}
		}
		return e.errexit(e.child(s, func(s state) outcome { return e.statements(s, c.Stmts) }))
	case *syntax.BinaryCmd:
		return e.binary(s, c)
	case *syntax.IfClause:
		return e.branch(s, c)
	case *syntax.ForClause:
		return e.forLoop(s, c)
	case *syntax.WhileClause:
		return e.whileLoop(s, c)
	case *syntax.TestClause:
		if !e.hasSideEffects(c) {
			o := e.doubleBrackets(e.mayStopAtUnset(s), c.X)
			if e.mayBeDash {
				o = o.or(fails(s)) // dash looks for a program named [[
			}
			return e.errexit(o)
		}
	case *syntax.ArithmCmd:
		return e.errexit(e.count(s, c.X))
	case *syntax.LetClause:
		if len(c.Exprs) == 1 {
			return e.errexit(e.count(s, c.Exprs[0]))
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			e.functions = append(e.functions, c.Body)
			return succeeds(s.with(c.Name.Value+"()", strconv.Itoa(len(e.functions)-1)))
		}
	}
	return e.giveUp(s)
}

func (e *evaluator) binary(s state, c *syntax.BinaryCmd) outcome {
	switch c.Op {
	case syntax.AndStmt:
		left := e.condition(s, c.X)
		return e.statement(left.ok, c.Y).or(fails(left.failed))
	case syntax.OrStmt:
		left := e.condition(s, c.X)
		return e.statement(left.failed, c.Y).or(succeeds(left.ok))
	}
	return e.errexit(e.pipe(s, c.X, c.Y))
}

func (e *evaluator) branch(s state, c *syntax.IfClause) outcome {
	if c == nil {
		return succeeds(s)
	}
	test := e.condition(s, c.Cond...)
	o := e.statements(test.ok, c.Then)
	return o.or(e.branch(test.failed, c.Else))
}

func (e *evaluator) callFunction(s state, body *syntax.Stmt, args []string) outcome {
	caller := e.frame
	e.args, e.inFunction, e.inLoop, e.returned = args, true, false, outcome{}
	o := e.statement(s, body)
	o = o.or(e.returned)
	caller.exited = e.exited
	e.frame = caller
	// What the function changed may have been local to it.
	return o.each(func(after state) state {
		after.names = agreed(s.names, after.names)
		return after
	})
}

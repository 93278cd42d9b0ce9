package hook

import "mvdan.cc/sh/v3/syntax"

func (e *evaluator) command(s state, command syntax.Command) outcome {
	switch c := command.(type) {
	case nil:
		return succeeds(s)
	case *syntax.CallExpr:
		return e.errexit(e.call(s, c))
	case *syntax.DeclClause:
		if c.Variant.Value == "export" && len(c.Args) == 1 {
			return succeeds(e.assign(s, c.Args))
		}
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
			return e.errexit(mayFail(e.mayStopAtUnset(s)))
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

package hook

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"
)

// Past these limits, the rest of a hook is unknown.
const (
	maxSteps = 4000
	maxDepth = 100
	maxNames = 48
)

type evaluator struct {
	env         []corev1.EnvVar
	fuel, depth int
	functions   []*syntax.Stmt
	jobs        []span
	frame

	slept, hasEffect bool
	// sawKubeletVariable is set by $(NAME), which a shell takes for a command that it cannot find.
	sawKubeletVariable bool
	// defect is certain. likelyDefect counts only if the hook turns out to take no time.
	defect, likelyDefect string
}

// frame is the shell process that is being followed.
type frame struct {
	bash bool
	// args starts at $1. It is nil where they are not known.
	args []string
	// tested is set where a failure is asked for, so that `set -e` does not act on it.
	tested             bool
	inLoop, inFunction bool
	// The paths that have left by exit, return, break and continue.
	exited, returned outcome
	broke, continued state
}

func (e *evaluator) exit(o outcome) outcome {
	e.exited = e.exited.or(o)
	return outcome{}
}

// giveUp leaves the rest of this process unknown. What came before still counts.
func (e *evaluator) giveUp(s state) outcome {
	e.hasEffect = true
	return e.exit(mayFail(s.disturbed().unbounded()))
}

func (e *evaluator) broken(s state, defect string) outcome {
	e.defect, e.hasEffect = cmp.Or(e.defect, defect), true
	return fails(s)
}

// child follows a subshell, whose exit, variables and jobs are its own.
func (e *evaluator) child(s state, run func(state) outcome) outcome {
	parent, names, jobs := e.frame, s.names, s.jobs
	e.frame = frame{bash: parent.bash, args: parent.args, tested: parent.tested}
	s.jobs = span{}
	o := run(s)
	o = o.or(e.exited)
	e.frame = parent
	return o.each(func(s state) state {
		s.names, s.jobs = names, jobs
		return s
	})
}

func (e *evaluator) statements(s state, list []*syntax.Stmt) outcome {
	o := succeeds(s)
	for _, statement := range list {
		if s = o.merged(); !s.reached {
			break
		}
		o = e.statement(s, statement)
	}
	return o
}

func (e *evaluator) condition(s state, list ...*syntax.Stmt) outcome {
	was := e.tested
	e.tested = true
	o := e.statements(s, list)
	e.tested = was
	return o
}

func (e *evaluator) statement(s state, statement *syntax.Stmt) outcome {
	if !s.reached {
		return outcome{}
	}
	e.fuel -= 1 + len(s.names)/4
	if e.fuel < 0 || e.depth > maxDepth || len(s.names) > maxNames || statement.Coprocess {
		return e.giveUp(s)
	}
	e.depth++
	defer func() { e.depth-- }()
	switch {
	case statement.Background:
		return e.background(s, statement)
	case statement.Negated:
		plain := *statement
		plain.Negated = false
		o := e.condition(s, &plain)
		return outcome{o.failed, o.ok}
	}
	return e.redirected(s, statement)
}

// errexit applies `set -e` to a command's outcome.
func (e *evaluator) errexit(o outcome) outcome {
	if option := o.failed.names["-e"]; option != "" && !e.tested {
		e.exit(fails(o.failed))
		if option == on {
			o.failed = state{}
		}
	}
	return o
}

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
				return e.giveUp(s) // arithmetic, if sh is bash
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

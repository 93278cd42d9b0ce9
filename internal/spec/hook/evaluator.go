package hook

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"
)

// Past these limits, the rest of a hook is unknown.
const (
	maxSteps    = 4000
	maxPodSteps = 8 * maxSteps
	maxDepth    = 100
	maxNames    = 48
)

type evaluator struct {
	timer       *Timer
	container   *corev1.Container
	fuel, depth int
	functions   []*syntax.Stmt
	jobs        []span
	frame

	// byName is set once the evaluator has relied on knowing what a server's own program does.
	byName bool
	// compared counts the comparisons of two known numbers, which show that a loop has a counter.
	compared int

	slept, hasEffect, changedFolder bool
	// sawKubeletVariable is set by $(NAME), which a shell takes for a command that it cannot find.
	sawKubeletVariable bool
	// defect describes a certain fault. likelyDefect is reported only if the hook turns out to take no time.
	defect, likelyDefect string
	caveat, remedy       string
	cut                  *Cut
	// secondSignal is set once the hook has stopped a server whose drain the kubelet's own signal will cut.
	secondSignal Cut
}

// stopByName follows a program that, going by its name, stops the app.
func (e *evaluator) stopByName(s state) state {
	e.byName = true
	return s.stopped()
}

// frame describes the shell process that the evaluator is following.
type frame struct {
	bash, mayBeDash bool
	// args starts at $1. It is nil where they are not known.
	args []string
	// tested is set where the script tests a command's status, as in an if, so that `set -e` does not end the shell.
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
	e.frame = frame{bash: parent.bash, mayBeDash: parent.mayBeDash, args: parent.args, tested: parent.tested}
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

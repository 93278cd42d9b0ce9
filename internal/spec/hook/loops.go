package hook

import (
	"cmp"
	"maps"
	"regexp"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// round follows a loop's body once. It gives the paths that go round again, and those that break.
func (e *evaluator) round(s state, body []*syntax.Stmt) (again outcome, broke state) {
	inLoop, outerBroke, outerContinued := e.inLoop, e.broke, e.continued
	e.inLoop, e.broke, e.continued = true, state{}, state{}
	again = e.statements(s, body)
	again, broke = again.or(succeeds(e.continued)), e.broke
	e.inLoop, e.broke, e.continued = inLoop, outerBroke, outerContinued
	return again, broke
}

// anyRounds follows a loop that may run any number of times. It stops once another round would not change the state.
func (e *evaluator) anyRounds(s state, step func(state) (again, left state)) (left state) {
	for s.reached {
		again, out := step(s)
		left = left.or(out)
		next := s.or(again)
		if again.reached {
			next = next.unbounded()
			next.now.longest = s.now.longest
		}
		if next.now == s.now && next.servesUntil == s.servesUntil && maps.Equal(next.names, s.names) {
			break
		}
		s = next
	}
	if !left.reached && s.reached {
		e.giveUp(s)
	}
	return left
}

func (e *evaluator) whileLoop(s state, c *syntax.WhileClause) outcome {
	return e.rounds(s, func(s state) (again, left state) {
		inLoop := e.inLoop
		e.inLoop = false // a break in the condition is not followed
		test := e.condition(s, c.Cond...)
		e.inLoop = inLoop
		if c.Until {
			test = outcome{test.failed, test.ok}
		}
		body, broke := e.round(test.ok, c.Do)
		return body.merged(), test.failed.or(broke)
	})
}

// rounds follows a loop round by round for as long as it has a counter, and from there on as one that may never end.
func (e *evaluator) rounds(s state, step func(state) (again, left state)) outcome {
	var ended state
	for s.reached {
		compared := e.compared
		again, left := step(s)
		ended = ended.or(left)
		// A loop that polls may end in any round, and its counter still limits it.
		if maps.Equal(again.names, s.names) || left.reached && again.reached && e.compared == compared {
			again.now.longest = s.now.longest // the pause between two polls is no limit
			return mayFail(ended.or(e.anyRounds(again, step)))
		}
		s = again
	}
	return mayFail(ended)
}

func (e *evaluator) forLoop(s state, c *syntax.ForClause) outcome {
	if loop, ok := c.Loop.(*syntax.CStyleLoop); ok {
		return e.countingLoop(s, loop, c.Do)
	}
	loop, ok := c.Loop.(*syntax.WordIter)
	if !ok || c.Select || !loop.InPos.IsValid() {
		return e.giveUp(s)
	}
	s, items := e.fields(s, loop.Items)
	counted := allKnown(items)
	switch numbers := braceRange(loop.Items); {
	case numbers != nil && e.bash:
		items, counted = numbers, true
	case numbers != nil:
		items, counted = []string{hidden}, false // one round in dash, many in bash
	case !counted:
		items = nil
	}

	o, left := succeeds(s), state{}
	for _, item := range items {
		if s = o.merged(); !s.reached {
			break
		}
		var broke state
		o, broke = e.round(s.with(loop.Name.Value, item), c.Do)
		left = left.or(broke)
	}
	if !counted {
		o = mayFail(e.anyRounds(o.merged(), func(s state) (state, state) {
			body, broke := e.round(s.with(loop.Name.Value, hidden), c.Do)
			return body.merged(), s.or(broke)
		}))
	}
	return o.or(succeeds(left))
}

var bracePattern = regexp.MustCompile(`^\{(\d+)\.\.(\d+)(?:\.\.([1-9]\d*))?\}$`)

// braceRange gives the words of {FIRST..LAST} or {FIRST..LAST..STEP}, or nil. Unlike seq, it counts down by itself.
func braceRange(words []*syntax.Word) []string {
	if len(words) != 1 {
		return nil
	}
	match := bracePattern.FindStringSubmatch(words[0].Lit())
	if match == nil {
		return nil
	}
	first, _ := integer(match[1])
	last, _ := integer(match[2])
	step := cmp.Or(match[3], "1")
	if first > last {
		step = "-" + step
	}
	return sequence([]string{match[1], step, match[2]})
}

const maxSequence = 1000

// sequence gives what `seq [FIRST [STEP]] LAST` prints, or nil.
func sequence(args []string) []string {
	switch len(args) {
	case 1:
		args = []string{"1", "1", args[0]}
	case 2:
		args = []string{args[0], "1", args[1]}
	case 3:
	default:
		return nil
	}
	first, firstOK := integer(args[0])
	step, stepOK := integer(args[1])
	last, lastOK := integer(args[2])
	if !firstOK || !stepOK || !lastOK || step == 0 || (last-first)/step >= maxSequence {
		return nil
	}
	numbers := []string{}
	for n := first; step > 0 && n <= last || step < 0 && n >= last; n += step {
		numbers = append(numbers, strconv.FormatInt(n, 10))
	}
	return numbers
}

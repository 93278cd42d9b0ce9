package hook

import (
	"maps"
	"regexp"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// round follows a loop's body once. It gives the paths that go round again, and those that break.
func (e *evaluator) round(s state, body []*syntax.Stmt) (again outcome, broke state) {
	inLoop, outerBroke := e.inLoop, e.broke
	e.inLoop, e.broke = true, state{}
	again = e.statements(s, body)
	broke, e.inLoop, e.broke = e.broke, inLoop, outerBroke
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
			next.now.longest = s.now.longest // the pause between two polls is no limit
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
	return mayFail(e.anyRounds(s, func(s state) (again, left state) {
		inLoop := e.inLoop
		e.inLoop = false // a break in the condition is not followed
		test := e.condition(s, c.Cond...)
		e.inLoop = inLoop
		if c.Until {
			test = outcome{test.failed, test.ok}
		}
		body, broke := e.round(test.ok, c.Do)
		return body.merged(), test.failed.or(broke)
	}))
}

func (e *evaluator) forLoop(s state, c *syntax.ForClause) outcome {
	loop, ok := c.Loop.(*syntax.WordIter)
	if !ok || c.Select || !loop.InPos.IsValid() {
		return e.giveUp(s)
	}
	s, items, counted := e.loopItems(s, loop.Items)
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

var braceRange = regexp.MustCompile(`^\{(\d+)\.\.(\d+)\}$`)

// loopItems gives the words that a for loop surely goes through, and says whether those are all.
func (e *evaluator) loopItems(s state, words []*syntax.Word) (_ state, items []string, all bool) {
	if len(words) == 1 && len(words[0].Parts) == 1 {
		if c, ok := words[0].Parts[0].(*syntax.CmdSubst); ok && onlyCall(c) != nil && onlyCall(c)[0].Lit() == "seq" {
			s, args := e.fields(s, onlyCall(c)[1:])
			items = sequence(args)
			return s, items, items != nil
		}
		if ends := braceRange.FindStringSubmatch(words[0].Lit()); ends != nil {
			if items = sequence(ends[1:]); e.bash && len(items) > 0 {
				return s, items, true
			}
			return s, []string{hidden}, false // dash goes round once, and bash also counts down
		}
	}
	if s, items = e.fields(s, words); !allKnown(items) {
		return s, nil, false
	}
	return s, items, true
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

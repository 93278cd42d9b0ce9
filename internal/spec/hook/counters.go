package hook

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// This file follows the ways in which bash counts the rounds of a loop.

var comparisons = map[syntax.BinAritOperator]string{
	syntax.Lss: "-lt", syntax.Leq: "-le", syntax.Gtr: "-gt", syntax.Geq: "-ge", syntax.Eql: "-eq", syntax.Neq: "-ne",
}

// number gives an expression's value as a word, if it has exactly one.
func (e *evaluator) number(s state, expression syntax.ArithmExpr) (string, bool) {
	n, ok := e.compute(s, expression)
	return strconv.FormatInt(n.least, 10), ok && n.least == n.most
}

// count follows ((...)) with one comparison or one assignment. As in bash, it fails if the value is 0.
func (e *evaluator) count(s state, expression syntax.ArithmExpr) outcome {
	var variable, value syntax.ArithmExpr
	yieldsOldValue := false
	switch x := expression.(type) {
	case *syntax.UnaryArithm:
		if op, steps := map[syntax.UnAritOperator]syntax.BinAritOperator{syntax.Inc: syntax.Add, syntax.Dec: syntax.Sub}[x.Op]; steps {
			one := &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: "1"}}}
			variable, value, yieldsOldValue = x.X, &syntax.BinaryArithm{Op: op, X: x.X, Y: one}, x.Post
		}
	case *syntax.BinaryArithm:
		switch x.Op {
		case syntax.Assgn:
			variable, value = x.X, x.Y
		case syntax.AddAssgn:
			variable, value = x.X, &syntax.BinaryArithm{Op: syntax.Add, X: x.X, Y: x.Y}
		case syntax.SubAssgn:
			variable, value = x.X, &syntax.BinaryArithm{Op: syntax.Sub, X: x.X, Y: x.Y}
		default:
			left, leftOK := e.number(s, x.X)
			right, rightOK := e.number(s, x.Y)
			if op := comparisons[x.Op]; op != "" && leftOK && rightOK && e.bash {
				return e.test(s, []string{left, op, right})
			}
		}
	}
	name, isName := variable.(*syntax.Word)
	assigned, ok := e.number(s, value)
	if !isName || !ok || !e.bash {
		return e.giveUp(s)
	}
	yielded := assigned
	if yieldsOldValue {
		yielded, _ = e.number(s, variable)
	}
	return decided(e.set(s, name.Lit(), assigned), yielded != "0")
}

// countingLoop follows for ((INIT; TEST; STEP)).
func (e *evaluator) countingLoop(s state, loop *syntax.CStyleLoop, body []*syntax.Stmt) outcome {
	return e.rounds(e.count(s, loop.Init).merged(), func(s state) (again, left state) {
		test := e.count(s, loop.Cond)
		next, broke := e.round(test.ok, body)
		if again = next.merged(); again.reached {
			again = e.count(again, loop.Post).merged()
		}
		return again, test.failed.or(broke)
	})
}

// doubleBrackets follows [[ ... ]], as far as it compares numbers.
func (e *evaluator) doubleBrackets(s state, expression syntax.TestExpr) outcome {
	x, ok := expression.(*syntax.BinaryTest)
	if !ok {
		return mayFail(s)
	}
	if x.Op == syntax.AndTest {
		left := e.doubleBrackets(s, x.X)
		if !left.ok.reached {
			return left
		}
		return e.doubleBrackets(left.ok, x.Y).or(fails(left.failed))
	}
	left, leftOK := x.X.(*syntax.Word)
	right, rightOK := x.Y.(*syntax.Word)
	if !leftOK || !rightOK || x.Op < syntax.TsEql || x.Op > syntax.TsGtr {
		return mayFail(s)
	}
	_, a := e.text(s, left)
	_, b := e.text(s, right)
	return e.test(s, []string{a, x.Op.String(), b})
}

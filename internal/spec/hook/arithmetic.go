package hook

import (
	"math"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// integer reads a small decimal number. A leading zero would mean octal in some places, so it is refused.
func integer(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 32)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}

// arithmetic gives up on what it cannot compute, since that may assign, or fail and end the shell.
func (e *evaluator) arithmetic(s state, a *syntax.ArithmExp) (state, string) {
	n, ok := e.compute(s, a.X)
	if !ok {
		return e.giveUp(s).ok, hidden
	}
	if n.least != n.most {
		return s, rangePrefix + strconv.FormatInt(n.least, 10)
	}
	return s, strconv.FormatInt(n.least, 10)
}

// rangePrefix marks a number that is not known exactly. Its lowest possible value follows the prefix.
const rangePrefix = hidden + "at-least"

// bounds is the range of a number, so that a sleep computed from $RANDOM still has a known shortest length.
type bounds struct{ least, most int64 }

func (e *evaluator) compute(s state, expression syntax.ArithmExpr) (bounds, bool) {
	if e.fuel--; e.fuel < 0 {
		return bounds{}, false
	}
	switch x := expression.(type) {
	case *syntax.ParenArithm:
		return e.compute(s, x.X)
	case *syntax.Word:
		text := x.Lit()
		if p, ok := x.Parts[0].(*syntax.ParamExp); ok && len(x.Parts) == 1 && p.Param != nil && p.Param.Value == "RANDOM" && p.Short {
			text = "RANDOM"
		}
		switch {
		case text == "RANDOM":
			return bounds{0, math.MaxInt16}, e.bash
		case syntax.ValidName(text):
			text = e.variable(s, text)
		case text == "" && !e.hasSideEffects(x):
			_, text = e.text(s, x)
		}
		n, ok := integer(text)
		return bounds{n, n}, ok
	case *syntax.BinaryArithm:
		left, leftOK := e.compute(s, x.X)
		right, rightOK := e.compute(s, x.Y)
		n, ok := apply(x.Op, left, right)
		return n, ok && leftOK && rightOK && n.least >= math.MinInt32 && n.most <= math.MaxInt32
	}
	return bounds{}, false
}

func apply(op syntax.BinAritOperator, a, b bounds) (bounds, bool) {
	switch {
	case op == syntax.Add:
		return bounds{a.least + b.least, a.most + b.most}, true
	case op == syntax.Sub:
		return bounds{a.least - b.most, a.most - b.least}, true
	case a.least < 0 || b.least <= 0:
	case op == syntax.Mul:
		return bounds{a.least * b.least, a.most * b.most}, true
	case op == syntax.Quo && b.most > 0:
		return bounds{a.least / b.most, a.most / b.least}, true
	case op == syntax.Rem && a.least == a.most && b.least == b.most:
		return bounds{a.least % b.least, a.least % b.least}, true
	case op == syntax.Rem:
		return bounds{0, b.most - 1}, true
	}
	return bounds{}, false
}

// test follows `test` and `[`, as far as they compare known texts and numbers.
func (e *evaluator) test(s state, args []string) outcome {
	if !allKnown(args) {
		return mayFail(s)
	}
	if len(args) == 2 && (args[0] == "-n" || args[0] == "-z") {
		return decided(s, (args[1] == "") == (args[0] == "-z"))
	}
	if len(args) != 3 {
		return mayFail(s)
	}
	if args[1] == "=" || args[1] == "!=" {
		return decided(s, (args[0] == args[2]) == (args[1] == "="))
	}
	a, aOK := integer(args[0])
	b, bOK := integer(args[2])
	holds, known := map[string]bool{"-lt": a < b, "-le": a <= b, "-gt": a > b, "-ge": a >= b, "-eq": a == b, "-ne": a != b}[args[1]]
	if !aOK || !bOK || !known {
		return mayFail(s)
	}
	e.compared++
	return decided(s, holds)
}

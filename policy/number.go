package policy

import (
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// amount is what one source says of a number: a duration, auto, or nothing.
type amount struct {
	Value
	auto bool
	from *source
}

func amountOf(written annotation.Measurable, from *source) amount {
	return amount{Value: Value{Duration: written.Duration, Known: !written.Auto, Source: from.label}, auto: written.Auto, from: from}
}

func byDefault(d time.Duration) amount {
	return amount{Value: Value{Duration: d, Known: true, Source: sourceDefault}}
}

func (a amount) above(other amount) bool {
	return a.Known && (!other.Known || a.Duration > other.Duration)
}

// number is a delay, a margin, a buffer or a drain, after precedence and strict's floors.
type number struct {
	// amount is what the plan starts from. If it is auto, its duration is only a floor.
	amount
	// first is what the strongest source says.
	first amount
	// binding is the part that can deny, and isDeclared says that someone wrote a duration that stands behind it.
	binding    Value
	isDeclared bool
}

// resolve takes what the sources say, the strongest first and the default last.
func (s *settings) resolve(amounts []amount) number {
	n := number{amount: amounts[0], first: amounts[0]}
	lasting := slices.IndexFunc(amounts, func(a amount) bool { return !a.from.isByClass() })
	least := amounts[lasting]
	n.isDeclared = least.Known && least.from != nil
	// A class policy comes and goes with a route, so a denial has to stand under the least of them.
	for _, byClass := range amounts[:lasting] {
		if least.above(byClass) {
			least = byClass
		}
	}
	if n.binding = least.Value; s.mode == annotation.Strict {
		inherited := amounts[slices.IndexFunc(amounts, func(a amount) bool { return !a.from.own() }):]
		n.raiseToFloors(inherited)
		n.bindToFloors(inherited)
	}
	return n
}

// raiseToFloors raises a number to what its author inherits, up to the first source that may loosen strict.
func (n *number) raiseToFloors(inherited []amount) {
	for _, floor := range inherited {
		auto := n.auto || floor.auto
		if floor.above(n.amount) && (floor.Duration > 0 || floor.from != nil) {
			n.amount = floor
		}
		if n.auto = auto; floor.from.mayLoosen() {
			break
		}
	}
}

// bindToFloors raises the part that can deny, which only the namespace and a policy with selectors do.
// A class policy that may loosen strict sets a limit on that.
func (n *number) bindToFloors(inherited []amount) {
	limit := seconds(maxSeconds)
	for _, floor := range inherited {
		switch {
		case floor.from == nil || floor.from.level == configLevel:
			return
		case floor.from.byClass && floor.from.mayLoosen():
			limit = min(limit, floor.Duration)
		case !floor.from.byClass:
			if floor.Duration = min(floor.Duration, limit); floor.above(amount{Value: n.binding}) {
				n.binding = floor.Value
			}
			if n.isDeclared = n.isDeclared || floor.Known; floor.from.mayLoosen() {
				return
			}
		}
	}
}

package command

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// heartbeat is how often a stage is repeated when the output is not a terminal.
const heartbeat = 30 * time.Second

// spinner shows the current step. It appears only with the first step, so that it never overwrites the confirmation prompt.
type spinner struct {
	out     io.Writer
	shown   bool
	bar     *progressbar.ProgressBar
	stage   string
	printed time.Time
}

func (s *spinner) show(step string) {
	if !s.shown {
		return
	}
	if s.bar == nil {
		s.bar = progressbar.NewOptions(-1, progressbar.OptionSetWriter(s.out), progressbar.OptionClearOnFinish())
	}
	s.bar.Describe(step)
}

// log prints a line for each new stage, also into a pipe. On a terminal, the counts run on below it.
func (s *spinner) log(stage, counts string) {
	if stage != s.stage || !s.shown && time.Since(s.printed) > heartbeat {
		s.clear()
		s.stage, s.printed = stage, time.Now()
		fmt.Fprintf(s.out, "  %s (%s)\n", stage, counts)
	}
	s.show(counts)
}

func (s *spinner) clear() {
	if s.bar != nil {
		_ = s.bar.Finish() // Nothing depends on the progress line.
		s.bar = nil
	}
}

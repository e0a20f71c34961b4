package edit

import (
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/protocol/clip"
)

// Report is file_edit's result.
type Report struct {
	DryRun  bool     `json:"dryRun,omitempty"`
	Changes []Change `json:"changes"`
	Diff    string   `json:"diff,omitempty"`
}

// Change is one thing that the batch did, or would do.
type Change struct {
	Op   Op     `json:"op"`
	Path string `json:"path"`
	To   string `json:"to,omitempty"`
	// Hash is that of the new contents.
	Hash      string `json:"hash,omitempty"`
	Unchanged bool   `json:"unchanged,omitempty"`
	// Trash is where a deleted file is now, on the machine.
	Trash string `json:"trash,omitempty"`
}

// Report describes the batch.
func (s *Staged) Report(dryRun bool) Report {
	report := Report{DryRun: dryRun}
	for _, step := range s.steps {
		f := step.file
		change := Change{Op: step.op, Path: step.path.String()}
		switch {
		case step.op == Move:
			change.To = step.to.String()
		case step.op == Delete:
			change.Trash = f.trashed
		case f.text == nil: // it was deleted afterwards
		case !dryRun:
			change.Hash = f.hash
		}
		if step.op == Replace {
			change.Unchanged = !f.changed
			if diff := f.text.Diff(); diff != "" && f.changed && len(report.Diff) <= filetext.MaxDiffBytes {
				report.Diff += fmt.Sprintf("--- %s\n+++ %[1]s\n%s", change.Path, diff)
			}
		}
		report.Changes = append(report.Changes, change)
	}
	if len(report.Diff) > filetext.MaxDiffBytes {
		report.Diff = clip.Head(report.Diff, filetext.MaxDiffBytes) + "\n[the rest of the diff is not shown]\n"
	}
	return report
}

func (r Report) String() string {
	var out strings.Builder
	if r.DryRun {
		out.WriteString("Dry run: nothing was changed.\n")
	}
	for _, change := range r.Changes {
		fmt.Fprintf(&out, "%s %s", change.Op, change.Path)
		for _, detail := range [][2]string{{" to ", change.To}, {", hash ", change.Hash}, {", now at ", change.Trash}} {
			if detail[1] != "" {
				out.WriteString(detail[0] + detail[1])
			}
		}
		if change.Unchanged {
			out.WriteString(", the same as before")
		}
		out.WriteByte('\n')
	}
	return out.String() + r.Diff
}

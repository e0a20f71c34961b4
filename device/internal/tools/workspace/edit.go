package workspace

import (
	"context"
	"slices"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/edit"
	"github.com/holdfast/holdfast/protocol"
)

func (w *Workspace) planEdit(_ action.Call, request edit.Request) (action.Plan, error) {
	approved := w.options.Settings().Roots
	batch, err := edit.Compile(approved, request)
	if err != nil {
		return action.Plan{}, err
	}
	plan := action.Plan{Lane: lane, Summary: batch.Summary(), Audit: batch.Paths()}
	if request.DryRun {
		plan.Summary, plan.Audit = "dry run: "+plan.Summary, "dry run: "+plan.Audit
	}
	plan.Start = func(context.Context) (action.Wait, error) {
		if !slices.Equal(approved, w.options.Settings().Roots) {
			return nil, errRootsChanged()
		}
		return w.edit(batch, request.DryRun)
	}
	return plan, nil
}

func (w *Workspace) edit(batch *edit.Batch, dryRun bool) (action.Wait, error) {
	set, err := w.newSet()
	if err != nil {
		return nil, err
	}
	defer set.Close()
	staged, err := batch.Stage(set)
	if err != nil {
		return nil, err
	}
	if !dryRun {
		if changed, err := staged.Commit(w.trash); !changed {
			return nil, err
		} else if err != nil {
			return action.Finished(nil, err), nil
		}
	}
	report := staged.Report(dryRun)
	return action.Finished(protocol.NewResult(report, report.String())), nil
}

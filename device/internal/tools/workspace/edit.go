package workspace

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/edit"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

// planEdit gives even a refused call the paths for its audit line.
func (w *Workspace) planEdit(call action.Call) (action.Plan, error) {
	plan, err := action.Typed(w.planBatch)(call)
	if err != nil && plan.Audit == "" {
		var request edit.Request
		_ = json.Unmarshal(call.Args, &request) // which fills in the fields that are well-formed
		batch, _ := edit.Compile(w.options.Settings().Roots, request)
		plan.Audit = batch.Paths()
	}
	return plan, err
}

func (w *Workspace) planBatch(_ action.Call, request edit.Request) (action.Plan, error) {
	approved := w.options.Settings().Roots
	batch, err := edit.Compile(approved, request)
	if err != nil {
		return action.Plan{Audit: batch.Paths()}, err
	}
	set := roots.NewBareSet()
	defer set.Close()
	plan := action.Plan{Lane: lane, Summary: batch.Summary(set), Audit: batch.Paths()}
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
		if changed, err := staged.Commit(w.store); !changed {
			return nil, err
		} else if err != nil {
			return action.Finished(nil, err), nil
		}
	}
	report := staged.Report(dryRun)
	return action.Finished(protocol.NewResult(report, report.String())), nil
}

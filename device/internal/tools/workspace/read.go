package workspace

import (
	"context"
	"strings"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/read"
	"github.com/holdfast/holdfast/protocol"
)

const maxReadFiles = 100

type readRequest struct {
	Files    []read.Request `json:"files"`
	MaxBytes int            `json:"maxBytes"`
}

func (w *Workspace) planRead(_ action.Call, request readRequest) (action.Plan, error) {
	if len(request.Files) == 0 || len(request.Files) > maxReadFiles {
		return action.Plan{}, protocol.Errorf(protocol.InvalidArgument, "files must name from 1 to %d paths. The path / lists the roots.", maxReadFiles)
	}
	paths := make([]string, len(request.Files))
	for i, file := range request.Files {
		paths[i] = file.Path
	}
	named := strings.Join(paths, ", ")
	plan := action.Query("read "+named, func(ctx context.Context) (*protocol.Result, error) {
		set, err := w.newSet()
		if err != nil {
			return nil, err
		}
		defer set.Close()
		return read.Files(ctx, w.options.Settings().Roots, set, request.Files, budget(request.MaxBytes))
	})
	plan.Audit = named
	return plan, nil
}

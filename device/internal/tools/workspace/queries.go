package workspace

import (
	"fmt"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/project"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/search"
)

func (w *Workspace) planSearch(call action.Call, request search.Request) (action.Plan, error) {
	name, err := w.parse(request.Path)
	if err != nil {
		return action.Plan{}, err
	}
	request.MaxBytes = budget(request.MaxBytes)
	compiled, err := search.Compile(request)
	if err != nil {
		return action.Plan{}, err
	}
	return query(w, call, name, fmt.Sprintf("search %s for pattern %q, glob %q", name, request.Pattern, request.Glob), compiled.Run), nil
}

type statusRequest struct {
	Path string `json:"path"`
}

func (w *Workspace) planStatus(call action.Call, request statusRequest) (action.Plan, error) {
	name, err := w.parse(request.Path)
	if err != nil {
		return action.Plan{}, err
	}
	return query(w, call, name, "describe the project in "+name.String(), project.Describe), nil
}

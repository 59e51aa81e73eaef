package web

import "github.com/belfry/belfry/domain/task"

// TaskFields lists the path of every field of a task, and the form's two choices.
func TaskFields() (names []string) {
	for _, b := range draftOf(task.Spec{}).bindings {
		names = append(names, b.name)
	}
	return names
}

package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

func (s *session) memoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "memory", Short: "List, add and remove the notes that agents with memory are told",
		Example: `  baton memory add "Invoices are in euros."
  baton memory
  baton memory remove 1`,
		Args: arguments(0, 0),
		RunE: s.withStore(s.listNotes),
	}
	var kind string
	add := &cobra.Command{
		Use: "add TEXT", Short: "Add a note", Args: arguments(1, 1),
		RunE: s.withStore(func(_ context.Context, opened *store.Store, args []string) error {
			note, err := store.Edit(opened, func(d *store.Docs) (*state.Note, error) { return state.Remember(d, kind, args[0]) })
			if err == nil && s.json() {
				s.out.json(note)
			} else if err == nil {
				s.out.printf("%d\n", note.ID)
			}
			return err
		}),
	}
	add.Flags().StringVar(&kind, "kind", "fact", "one `WORD` for the sort of note")
	cmd.AddCommand(add, &cobra.Command{Use: "remove ID", Short: "Remove a note", Args: arguments(1, 1), RunE: s.withStore(s.removeNote)})
	return cmd
}

func (s *session) withStore(do func(context.Context, *store.Store, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		opened, err := s.app.Store(cmd.Context())
		if err != nil {
			return err
		}
		return do(cmd.Context(), opened, args)
	}
}

func (s *session) listNotes(ctx context.Context, opened *store.Store, _ []string) error {
	switch notes, err := state.Notes(opened.Docs(ctx)); {
	case err != nil:
		return err
	case s.json():
		s.out.json(notes)
	case len(notes) == 0:
		s.err.printf("There are no notes yet. Add one with baton memory add.\n")
	default:
		rows := [][]string{{"ID", "KIND", "TEXT"}}
		for _, note := range notes {
			rows = append(rows, []string{fmt.Sprint(note.ID), note.Kind, clipped(note.Text, 100)})
		}
		s.out.table(rows)
	}
	return nil
}

func (s *session) removeNote(_ context.Context, opened *store.Store, args []string) error {
	id, _ := strconv.ParseInt(args[0], 10, 64)
	found, err := store.Edit(opened, func(d *store.Docs) (bool, error) { return state.Forget(d, id) })
	if err == nil && !found {
		return fmt.Errorf("there is no note %q; baton memory lists them", args[0])
	} else if err == nil && s.json() {
		s.out.json(map[string]int64{"removed": id})
	}
	return err
}

package repl

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/internal/usererr"
)

// item is a statement or a command in a text.
type item struct {
	// command is "" for a statement. The span is the statement, or the command's argument.
	command string
	span    usererr.Span
	// start is where the item begins.
	start    int
	finished bool
}

// plainWords are the commands that need no backslash when they are alone on their line.
var plainWords = map[string]string{"exit": "q", "quit": "q", "help": "?"}

// split divides a text into statements and commands. A command starts where a statement could, and takes the rest
// of its line or, if its argument is a query, all up to the semicolon.
func split(text string) []item {
	var items []item
	for at := 0; ; {
		pieces, first := splitUpToCommand(text, at)
		for i, piece := range pieces {
			if i == first {
				break
			}
			span := usererr.Span{Start: at + piece.Span.Start, End: at + piece.Span.End}
			items = append(items, item{span: span, start: span.Start, finished: piece.Terminated})
		}
		if first < 0 {
			return items
		}
		command := item{start: at + pieces[first].Span.Start, finished: true}
		command.command, command.span = commandAt(text, command.start)
		end := command.span.End
		if _, query := chartArguments(text, command.span); command.command == "chart" && query.Start < query.End {
			end, command.finished = at+pieces[first].Span.End, pieces[first].Terminated
		}
		command.span.End = command.span.Start + len(strings.TrimRight(text[command.span.Start:end], "; \t\r"))
		items, at = append(items, command), end
	}
}

// splitUpToCommand divides the text from a position on as SQL, and returns which piece first starts with a command, or -1.
// What follows a command has to be divided again, so it looks little further than that.
func splitUpToCommand(text string, at int) (pieces []syntax.Piece, first int) {
	for reach := 256; ; reach *= 4 {
		var name string
		pieces = syntax.Split(text[at:min(at+reach, len(text))])
		first = slices.IndexFunc(pieces, func(piece syntax.Piece) bool {
			name, _ = commandAt(text, at+piece.Span.Start)
			return name != ""
		})
		if at+reach >= len(text) || first >= 0 && (name != "chart" || pieces[first].Terminated) {
			return pieces, first
		}
	}
}

// commandAt returns the name of the command at a position, if there is one, and the rest of its line.
func commandAt(text string, at int) (name string, argument usererr.Span) {
	line, _, _ := strings.Cut(text[at:], "\n")
	word := line
	if n := strings.IndexAny(line, " \t\r;"); n >= 0 {
		word = line[:n]
	}
	rest := strings.TrimLeft(line[len(word):], " \t")
	argument = usererr.Span{Start: at + len(line) - len(rest), End: at + len(line)}
	if name, backslash := strings.CutPrefix(word, `\`); backslash && name != "" {
		return name, argument
	}
	switch word = strings.ToLower(word); {
	case word == "help" && strings.Trim(rest, "; \r") != "":
		return "h", argument
	case word == `\`:
		return "?", argument
	case strings.Trim(rest, "; \r") == "":
		return plainWords[word], argument
	default:
		return "", argument
	}
}

// chartArguments divides the argument of \chart into the name of a shape, if there is one, and a query.
func chartArguments(text string, argument usererr.Span) (shape string, query usererr.Span) {
	rest := strings.TrimRight(text[argument.Start:argument.End], "; \t\r")
	query = usererr.Span{Start: argument.Start, End: argument.Start + len(rest)}
	if words := strings.Fields(rest); len(words) > 0 && (strings.EqualFold(words[0], "bars") || strings.EqualFold(words[0], "line")) {
		shape = strings.ToLower(words[0])
		query.Start = query.End - len(strings.TrimSpace(rest[len(shape):]))
	}
	return shape, query
}

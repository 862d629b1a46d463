package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// defaultProfile is used when neither a profile nor a cluster is named.
const defaultProfile = "default"

// profile maps flag names to TOML values.
type profile map[string]any

// configure gives each flag that is not on the command line its value from a variable or the profile.
// A profile named on the command line outranks the variables, so that they cannot point it at another cluster.
func (a *app) configure(cmd *cobra.Command) error {
	o, flags := &a.options, cmd.Flags()
	if cmd.Name() == cobra.ShellCompRequestCmd {
		return nil
	}
	steps := []func(*pflag.FlagSet) error{applyVariables, func(flags *pflag.FlagSet) error { return o.applyProfile(cmd.Root(), flags) }}
	if flags.Changed("profile") {
		slices.Reverse(steps)
	}
	for _, step := range append(steps, o.completeCluster) {
		if err := step(flags); err != nil {
			return err
		}
	}
	return a.startProfiling()
}

// offer gives a flag values unless it has been set. Settings and parameters add up instead, the earlier source winning.
func offer(flags *pflag.FlagSet, flag *pflag.Flag, values []string) error {
	if list, ok := flag.Value.(pflag.SliceValue); ok && flag.Changed && (flag.Name == "set" || flag.Name == "param") {
		return list.Replace(append(values, list.GetSlice()...))
	}
	if input, ok := flag.Value.(*inputFlag); flag.Changed || ok && len(*input.inputs) > 0 {
		return nil
	}
	for _, value := range values {
		if flags.Set(flag.Name, value) != nil {
			return fmt.Errorf("is not a valid %s", flag.Value.Type())
		}
	}
	return nil
}

// applyVariables reads PULSQ_ADMIN_URL for --admin-url, and so on. A repeatable flag takes a value from each line.
func applyVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "PULSQ_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		values := []string{os.Getenv(name)}
		if values[0] == "" || flag.Name == "help" || flag.Name == "version" {
			return
		}
		if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			values = strings.FieldsFunc(values[0], func(r rune) bool { return r == '\n' || r == ',' && flag.Name == "set" })
		}
		if failed := offer(flags, flag, values); failed != nil {
			err = usagef("%s %v", name, failed)
		}
	})
	return err
}

// configPath returns the path of a file in pulsq's configuration folder, or "" if the user has none.
func configPath(name string) string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "pulsq", name)
}

func (o *options) profilesPath() string {
	return cmp.Or(o.profilesFile, os.Getenv("PULSQ_PROFILES_FILE"), configPath("profiles.toml"))
}

func (o *options) loadProfiles() (map[string]profile, error) {
	var profiles map[string]profile
	_, err := toml.DecodeFile(o.profilesPath(), &profiles)
	if syntaxErr, ok := errors.AsType[toml.ParseError](err); ok {
		// The parser's own message may quote a credential.
		return nil, usagef("%s is not valid TOML at line %d", o.profilesPath(), syntaxErr.Position.Line).
			WithHint(`write [name] above each profile, and lines such as url = "pulsar://localhost:6650"`)
	}
	if err != nil && (o.profilesFile != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, usagef("cannot read the profiles in %s: %w", o.profilesPath(), err)
	}
	return profiles, nil
}

func (o *options) profileNames() []string {
	profiles, _ := o.loadProfiles() // completion has no way to show an error
	return slices.Sorted(maps.Keys(profiles))
}

func (o *options) applyProfile(root *cobra.Command, flags *pflag.FlagSet) error {
	if o.profile == "" && (o.hasCluster() || o.clientConf != "") {
		return nil // the default profile's credentials are not for another cluster
	}
	profiles, err := o.loadProfiles()
	if err != nil {
		return err
	}
	name := cmp.Or(o.profile, defaultProfile)
	chosen, found := profiles[name]
	if !found && o.profile != "" {
		return usagef("there is no profile %q in %s", name, o.profilesPath()).Suggest(name, o.profileNames())
	}
	for _, key := range slices.Sorted(maps.Keys(chosen)) {
		flag := flags.Lookup(key)
		if flag == nil && anyHasFlag(root, key) {
			continue
		}
		if flag == nil {
			return usagef("profile %q has an unknown key %q", name, key).
				WithHint("keys are the names of flags").Suggest(key, flagNames(flags, ""))
		}
		if err := offer(flags, flag, profileValues(chosen[key])); err != nil {
			return usagef("%s in profile %q %v", key, name, err)
		}
	}
	return nil
}

// anyHasFlag reports whether a command or one below it has a flag. A profile serves them all.
func anyHasFlag(cmd *cobra.Command, name string) bool {
	return cmd.Flag(name) != nil || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return anyHasFlag(sub, name) })
}

// profileValues returns a TOML value as a flag's values: one for each element of an array or entry of a table.
func profileValues(value any) []string {
	var values []string
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			values = append(values, scalarText(element))
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			values = append(values, name+"="+scalarText(value[name]))
		}
	default:
		values = append(values, scalarText(value))
	}
	return values
}

// scalarText spells a TOML value as it would be typed after a flag.
func scalarText(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		// The TOML reader marks the kinds of time that have no zone by these names.
		layouts := map[string]string{"date-local": time.DateOnly, "time-local": "15:04:05.999999999", "datetime-local": "2006-01-02 15:04:05.999999999"}
		return value.Format(cmp.Or(layouts[value.Location().String()], time.RFC3339Nano))
	default:
		return fmt.Sprint(value)
	}
}

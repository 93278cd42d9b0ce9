package config

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"graceguard.io/graceguard/internal/spec/annotation"
)

const maxFileBytes = 1 << 20

// Load reads a config file. An unknown key, a repeated key or a bad value is an error, and all are reported at once.
// An empty path gives the zero Config.
func Load(path string) (Config, error) {
	if path == "" {
		return Config{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("config: %w", err)
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxFileBytes + 1}
	config, err := decode(limited)
	if limited.N == 0 {
		err = errors.New("the file is above the limit of 1 MiB")
	}
	if err != nil {
		return Config{}, fmt.Errorf("config %s: %w", path, err)
	}
	return config, nil
}

func decode(reader io.Reader) (Config, error) {
	decoder := yaml.NewDecoder(reader)
	decoder.KnownFields(true)
	var found *Config
	for {
		var document *Config
		var misfits *yaml.TypeError
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && found == nil:
			return Config{}, nil
		case errors.Is(err, io.EOF):
			return *found, found.validate()
		case errors.As(err, &misfits) && document != nil:
			return Config{}, errors.Join(explain(misfits), document.validate())
		case err != nil:
			return Config{}, err
		case document != nil && found != nil:
			return Config{}, errors.New("the file holds more than one document; merge them")
		case document != nil:
			found = document
		}
	}
}

// goTypes turns the decoder's words for Go types into the keys that they stand for.
var goTypes = strings.NewReplacer(
	"not found in type config.Config", "is unknown; the keys are defaults, graceCeiling and helpURL",
	"not found in type config.Defaults", "is unknown; the keys are mode, deregDelay, drainP99, margin, buffer, traffic, witness, sidecars and ignore",
	"config.Config", "a map", "config.Defaults", "a map", "[]string", "a list",
)

func explain(misfits *yaml.TypeError) error {
	return errors.New(goTypes.Replace(strings.Join(misfits.Errors, "\n")))
}

func (c Config) validate() error {
	return errors.Join(
		check("defaults.mode", c.Defaults.Mode, annotation.ParseMode),
		check("defaults.deregDelay", c.Defaults.DeregDelay, annotation.ParseDeregDelay),
		check("defaults.drainP99", c.Defaults.DrainP99, annotation.ParseDrains),
		check("defaults.margin", c.Defaults.Margin, annotation.ParseDelay),
		check("defaults.buffer", c.Defaults.Buffer, annotation.ParseDelay),
		check("defaults.traffic", c.Defaults.Traffic, annotation.ParseTraffic),
		check("defaults.witness", c.Defaults.Witness, annotation.ParseWitness),
		check("defaults.sidecars", strings.Join(c.Defaults.Sidecars, ","), annotation.ParseNames),
		check("defaults.ignore", strings.Join(c.Defaults.Ignore, ","), annotation.ParseNames),
		check("graceCeiling", c.GraceCeiling, annotation.ParseLong),
		check("helpURL", c.HelpURL, parseLink),
	)
}

func parseLink(text string) (*url.URL, error) {
	link, err := url.Parse(text)
	if err != nil || link.Scheme != "https" && link.Scheme != "http" || link.Host == "" || strings.Contains(text, " ") {
		return nil, errors.New("write a link such as https://wiki.example.com/graceguard")
	}
	return link, nil
}

func check[T any](key, text string, parse func(string) (T, error)) error {
	if text == "" {
		return nil
	}
	if _, err := parse(text); err != nil {
		return fmt.Errorf("%s is %q: %w", key, text, err)
	}
	return nil
}

// Command image makes a container image of a folder, without Docker.
//
//	image [FLAGS] -o FILE NAME DIR ENTRYPOINT...   write an archive for docker load, kind load or ctr import
//	image [FLAGS] -push   NAME DIR ENTRYPOINT...   push an index, with the credentials of docker login
//
// {arch} in DIR stands for each architecture.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	config := v1.Config{Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin"}}
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	archive := flags.String("o", "", "write the image to this `file`")
	push := flags.Bool("push", false, "push the image to the registry in its name")
	arch := flags.String("arch", runtime.GOARCH, "the architecture; with -push, a comma-separated list")
	flags.StringVar(&config.User, "user", "", "the `UID:GID` to run as")
	_ = flags.Parse(args) // It exits on an error.
	if flags.NArg() < 3 || *push == (*archive != "") {
		return errors.New("give -o FILE or -push, then NAME DIR ENTRYPOINT")
	}
	// Without strict validation a name that lacks its registry would go to Docker Hub.
	tag, err := name.NewTag(flags.Arg(0), name.StrictValidation)
	if err != nil {
		return fmt.Errorf("write the name as REGISTRY/REPOSITORY:TAG, not %q: %w", flags.Arg(0), err)
	}
	config.Entrypoint = flags.Args()[2:]
	folder := folder{dir: flags.Arg(1), config: config, compress: *push}

	if *push {
		return pushIndex(tag, folder, strings.Split(*arch, ","))
	}
	image, err := folder.image(*arch)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(*archive, tag, image)
}

func pushIndex(tag name.Tag, folder folder, architectures []string) error {
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, arch := range architectures {
		image, err := folder.image(arch)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	digest, err := index.Digest()
	if err == nil {
		fmt.Printf("%s@%s\n", tag, digest)
	}
	return err
}

package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// folder is the content of a one-layer image.
type folder struct {
	dir      string
	config   v1.Config
	compress bool
}

func (f folder) image(arch string) (v1.Image, error) {
	dir := strings.ReplaceAll(f.dir, "{arch}", arch)
	content, err := pack(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	level := gzip.NoCompression
	if f.compress {
		level = gzip.DefaultCompression
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressionLevel(level), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: f.config, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// pack leaves out times, owners and the umask, so that the same files give the same digest and any user can run them.
func pack(files fs.FS) ([]byte, error) {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		header := &tar.Header{Name: path, Mode: 0o644}
		if info.Mode()&0o100 != 0 {
			header.Mode = 0o755
		}
		if info.Mode()&fs.ModeSticky != 0 {
			header.Mode = 0o1777 // As /tmp.
		}
		var data []byte
		switch {
		case entry.IsDir():
			header.Typeflag = tar.TypeDir
		case entry.Type() == fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = fs.ReadLink(files, path)
		default:
			data, err = fs.ReadFile(files, path)
			header.Size = int64(len(data))
		}
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = archive.Close()
	return content.Bytes(), err
}

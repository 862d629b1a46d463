package avro

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// ContainerMagic starts every Avro container file.
const ContainerMagic = "Obj\x01"

// maxBlockBytes bounds a container's block, compressed or not, and an entry of its header.
const maxBlockBytes = 256 << 20

// Container reads the blocks of an Avro container file.
type Container struct {
	// Codec reads the file's records.
	Codec *Codec

	r          *bufio.Reader
	sync       [16]byte
	decompress decompressor
}

// Block is a run of records, still compressed.
type Block struct {
	// Records is how many there are, and Bytes how much of the file they took.
	Records, Bytes int

	data []byte
}

// OpenContainer reads a file's header.
func OpenContainer(r io.Reader) (*Container, error) {
	c := &Container{r: bufio.NewReader(r)}
	metadata, err := c.readHeader()
	if err != nil {
		return nil, fmt.Errorf("not an Avro container file: %w", cutShort(err))
	}
	name := cmp.Or(metadata["avro.codec"], "null")
	if c.decompress = decompressors[name]; c.decompress == nil {
		return nil, fmt.Errorf("the Avro compression %.40q is not supported", name)
	}
	if c.Codec, err = New([]byte(metadata["avro.schema"])); err != nil {
		return nil, err
	}
	if c.Codec.record.takesNoBytes() {
		return nil, errors.New("the Avro schema holds no data")
	}
	return c, nil
}

func (c *Container) readHeader() (map[string]string, error) {
	magic, err := c.read(int64(len(ContainerMagic)))
	if err == nil && string(magic) != ContainerMagic {
		err = errors.New("it does not start with Obj")
	}
	metadata := map[string]string{}
	for err == nil {
		var count int64
		if count, err = binary.ReadVarint(c.r); count == 0 {
			break
		}
		if count < 0 {
			count = -count
			_, err = binary.ReadVarint(c.r)
		}
		for ; count > 0 && err == nil; count-- {
			key, keyErr := c.readSized()
			value, valueErr := c.readSized()
			metadata[string(key)], err = string(value), cmp.Or(keyErr, valueErr)
		}
	}
	if err == nil {
		_, err = io.ReadFull(c.r, c.sync[:])
	}
	return metadata, err
}

func (c *Container) readSized() ([]byte, error) {
	length, err := binary.ReadVarint(c.r)
	if err != nil {
		return nil, err
	}
	return c.read(length)
}

// read allocates only as the bytes arrive, so a false length costs nothing.
func (c *Container) read(length int64) ([]byte, error) {
	if length < 0 || length > maxBlockBytes {
		return nil, fmt.Errorf("a length of %d bytes is outside the limit of %d MiB", length, maxBlockBytes>>20)
	}
	var buffer bytes.Buffer
	buffer.Grow(int(min(length, 1<<20)) + bytes.MinRead)
	_, err := io.CopyN(&buffer, c.r, length)
	return buffer.Bytes(), err
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is cut short")
	}
	return err
}

// Next returns the next block, or io.EOF after the last.
func (c *Container) Next() (*Block, error) {
	if _, err := c.r.Peek(1); err != nil {
		return nil, err
	}
	count, countErr := binary.ReadVarint(c.r)
	data, dataErr := c.readSized()
	var marker [len(c.sync)]byte
	_, markerErr := io.ReadFull(c.r, marker[:])
	err := cmp.Or(countErr, dataErr, markerErr)
	if err == nil && (marker != c.sync || count < 0 || count > math.MaxInt32) {
		err = errors.New("its marker or count is wrong")
	}
	if err != nil {
		return nil, fmt.Errorf("an Avro block cannot be read: %w", cutShort(err))
	}
	return &Block{Records: int(count), Bytes: len(data) + len(marker), data: data}, nil
}

// Payloads decompresses blocks and passes each record to use. It may be called on several goroutines at once.
// Records have no lengths, so nothing after a malformed one can be found, and it is an error.
func (c *Container) Payloads(blocks []*Block, use func(payload []byte)) error {
	skipper := newDecoder(c.Codec.record, nil)
	for _, b := range blocks {
		data, err := c.decompress(b.data, maxBlockBytes)
		if err != nil {
			return fmt.Errorf("an Avro block cannot be decompressed: %w", err)
		}
		at := 0
		for range b.Records {
			skipper.emptyItems = 0
			end := skipper.run(skipper.ops, nil, data, at)
			if end == broken {
				return skipper.malformed(end, len(data))
			}
			use(data[at:end])
			at = end
		}
		if at < len(data) {
			return skipper.malformed(at, len(data))
		}
	}
	return nil
}

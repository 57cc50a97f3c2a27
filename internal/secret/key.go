package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const keySize = 32

// A Key seals data with AES-256-GCM, and names data without revealing it.
type Key struct {
	aead   cipher.AEAD
	naming []byte
}

// ReadKey reads the key that [WriteKey] left at path.
func ReadKey(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(root) != keySize {
		return nil, fmt.Errorf("%s is not a key: want %d hexadecimal digits", path, 2*keySize)
	}
	block, err := aes.NewCipher(mac(root, []byte("seal")))
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead: aead, naming: mac(root, []byte("name"))}, err
}

// WriteKey puts a new key at path, which must not exist. The key is on disk,
// whole, before anything can be sealed with it.
func WriteKey(path string) error {
	root := make([]byte, keySize)
	_, _ = rand.Read(root) // documented never to fail
	return WriteFile(path, fmt.Sprintf("%x\n", root))
}

// WriteFile puts a secret at path, which must not exist, for its owner alone to
// read. The file appears whole or not at all.
func WriteFile(path, text string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Seal encrypts data.
func (k *Key) Seal(data []byte) []byte { return k.aead.Seal(nil, nil, data, nil) }

// Open decrypts what Seal returned.
func (k *Key) Open(sealed []byte) ([]byte, error) {
	data, err := k.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errors.New("sealed data does not open with this key")
	}
	return data, nil
}

// Name returns a hash of data that cannot be guessed at without the key.
func (k *Key) Name(data []byte) string { return hex.EncodeToString(mac(k.naming, data)[:16]) }

func mac(key, data []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(data)
	return h.Sum(nil)
}

package claims

import (
	"testing"

	"syncline/internal/testrepo"
)

func TestMain(m *testing.M) { testrepo.Main(m) }

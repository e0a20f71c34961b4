package store

// mapSize is left to bbolt, since Windows makes a file as large as its map.
const mapSize = 0

// giveToFolderOwner has nothing to do: a new file inherits its folder's access list.
func giveToFolderOwner(string) error { return nil }

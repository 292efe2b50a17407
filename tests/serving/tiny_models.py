"""Small models with random weights, saved by the libraries whose folders we must read."""

import string
from functools import partial

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, models, pre_tokenizers, processors

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
PIECES = ["▁", "▁the", "▁a", "ing", *string.ascii_letters, *string.digits, *".,:é日本"]
MAX_LENGTH = 96
KINDS = {
    "bert": (transformers.BertConfig, 2, 0),
    "xlm-roberta": (transformers.XLMRobertaConfig, 1, 2),
}
OTHER_KINDS = {
    "qwen3": (partial(transformers.Qwen3Config, num_key_value_heads=1, head_dim=16), 1, 0),
    "mpnet": (transformers.MPNetConfig, 1, 2),
    "electra": (transformers.ElectraConfig, 2, 0),
}


def save_tokenizer(folder, has_types):
    tokenizer = Tokenizer(models.Unigram([(each, -1.0) for each in SPECIAL + PIECES], 3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(SPECIAL)
    pair = "<s> $A </s> $B:1 </s>:1" if has_types else "<s> $A </s> </s> $B </s>"
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", pair, [("<s>", 0), ("</s>", 2)]
    )
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token="<pad>",
        model_max_length=MAX_LENGTH,
        model_input_names=["input_ids", "attention_mask", *["token_type_ids"] * has_types],
    ).save_pretrained(folder)


def save_network(folder, kind="bert", ranks=False, dtype=torch.float32, **sizes):
    shape, types, unused_positions = (KINDS | OTHER_KINDS)[kind]
    usual = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2, "num_labels": 1}
    config = shape(
        vocab_size=len(SPECIAL + PIECES),
        num_hidden_layers=2,
        max_position_embeddings=MAX_LENGTH + unused_positions,
        type_vocab_size=types,
        pad_token_id=1,
        **usual | sizes,
    )
    torch.manual_seed(0)
    auto = transformers.AutoModelForSequenceClassification if ranks else transformers.AutoModel
    network = auto.from_config(config)
    with torch.no_grad():  # large enough that attention, each bias and each gain matter
        for each in network.parameters():
            each += 0.15 * torch.randn_like(each)
    network.to(dtype).save_pretrained(folder)
    save_tokenizer(folder, has_types=types > 1)
    return folder


def shard(folder):
    network = transformers.AutoModel.from_pretrained(folder)
    network.save_pretrained(folder, max_shard_size="100KB")
    (folder / "model.safetensors").unlink(missing_ok=True)
    assert len(list(folder.glob("*.safetensors"))) > 1
    return folder


def save_embedder(folder, pooling="mean", dense=None, prompts=None, **options):
    network = modules.Transformer(str(save_network(folder / "bare", **options)))
    width = network.get_embedding_dimension()
    stack = [network, modules.Pooling(width, pooling)]
    stack += [modules.Dense(width, dense)] if dense else []
    SentenceTransformer(modules=stack, prompts=prompts).save(str(folder), create_model_card=False)
    return folder

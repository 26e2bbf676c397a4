"""Small versions of real architectures, with random weights and odd sizes."""

from dataclasses import dataclass, field

import torch
import transformers

from tools.zoo.conditioning import well_conditioned
from tools.zoo.resnet import Design, ResNet

VOCABULARY = 211
MAX_LENGTH = 150


@dataclass(frozen=True)
class Transformers:
    """Builds a class of the transformers library from settings of its configuration."""

    name: str
    settings: dict = field(default_factory=dict)

    def __call__(self):
        model_class = getattr(transformers, self.name)
        return model_class(model_class.config_class(**self.settings))


ENCODER = dict(hidden_size=60, num_hidden_layers=2, num_attention_heads=3, intermediate_size=101)
TEXT = dict(vocab_size=VOCABULARY, max_position_embeddings=MAX_LENGTH + 2)
DECODER = dict(TEXT, use_cache=False, bos_token_id=0, eos_token_id=0)
GPT2 = dict(DECODER, n_embd=66, n_layer=2, n_head=3)
VIT = dict(ENCODER, image_size=56, patch_size=8, num_labels=13)
EAGER = dict(attn_implementation="eager")

# Each name's builder, and the height and width of its input.
IMAGE_MODELS = {
    "resnet18": (lambda: ResNet(Design((2, 1, 1, 1), stem_width=10, classes=13)), (75, 67)),
    "resnext": (lambda: ResNet(Design((1, 2, 1), 12, 7, bottleneck=2, groups=4)), (61, 80)),
    "wide_resnet": (lambda: ResNet(Design((1, 1), 19, 5, bottleneck=2)), (33, 47)),
    "resnet50": (
        Transformers(
            "ResNetForImageClassification",
            dict(embedding_size=17, hidden_sizes=[36, 68, 100], depths=[2, 1, 1], num_labels=13),
        ),
        (71, 97),
    ),
    "mobilenet_v2": (
        Transformers(
            "MobileNetV2ForImageClassification", dict(depth_multiplier=0.25, num_labels=13)
        ),
        (97, 97),
    ),
    "convnext": (
        Transformers(
            "ConvNextForImageClassification",
            dict(num_stages=2, hidden_sizes=[18, 35], depths=[1, 2], num_labels=13),
        ),
        (52, 44),
    ),
    "vit": (Transformers("ViTForImageClassification", VIT), (56, 56)),
    "vit_eager": (Transformers("ViTForImageClassification", VIT | EAGER), (56, 56)),
    "deit": (Transformers("DeiTForImageClassificationWithTeacher", VIT), (56, 56)),
    # Not the size that it was built for, so it resamples its position embeddings.
    "dinov2": (Transformers("Dinov2Model", ENCODER | dict(image_size=70, patch_size=7)), (49, 63)),
}

TEXT_MODELS = {
    "bert": Transformers("BertModel", ENCODER | TEXT),
    "bert_eager": Transformers("BertForSequenceClassification", ENCODER | TEXT | EAGER),
    "minilm": Transformers(
        "BertModel", ENCODER | TEXT | dict(hidden_size=96, intermediate_size=384)
    ),
    "distilbert": Transformers(
        "DistilBertForQuestionAnswering", TEXT | dict(dim=52, n_layers=2, n_heads=4, hidden_dim=77)
    ),
    "roberta": Transformers("RobertaForMaskedLM", ENCODER | TEXT),
    "mpnet": Transformers("MPNetModel", ENCODER | TEXT),
    "gpt2": Transformers("GPT2LMHeadModel", GPT2),
    "gpt2_eager": Transformers("GPT2LMHeadModel", GPT2 | EAGER),
    "llama": Transformers(
        "LlamaForCausalLM",
        ENCODER | DECODER | dict(hidden_size=72, num_attention_heads=6, num_key_value_heads=2),
    ),
}


def images(batch, size):
    return {"pixel_values": torch.randn(batch, 3, *size)}


def tokens(lengths, padding_side="right"):
    """Random token ids, one row of each length, padded to the longest."""
    mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()
    if padding_side == "left":
        mask = mask.flip(1)
    return {"input_ids": torch.randint(2, VOCABULARY, mask.shape) * mask, "attention_mask": mask}


def image_model(name):
    build, size = IMAGE_MODELS[name]
    return well_conditioned(build(), images(8, size))


def text_model(name):
    return well_conditioned(TEXT_MODELS[name](), tokens([9]))


def text_dimensions():
    sizes = {0: torch.export.Dim("batch", max=64), 1: torch.export.Dim("length", max=MAX_LENGTH)}
    return {"input_ids": sizes, "attention_mask": sizes}
